import { posix } from 'node:path';

// The names under which a new file would take the place of a module that Python's test runner imports.

/** What pytest and its usual plugins import. `org` is tried by the standard library's `copy`. */
const RUNNER = `
pytest _pytest pluggy iniconfig py pygments packaging exceptiongroup tomli colorama typing_extensions attr attrs
importlib_metadata coverage pytest_cov pytest_asyncio pytest_mock xdist execnet anyio org`;

const STANDARD_LIBRARY = `
__future__ _abc _aix_support _ast _asyncio _bisect _blake2 _bootsubprocess _bz2 _codecs _codecs_cn _codecs_hk
_codecs_iso2022 _codecs_jp _codecs_kr _codecs_tw _collections _collections_abc _colorize _compat_pickle _compression
_contextvars _crypt _csv _ctypes _curses _curses_panel _datetime _dbm _decimal _elementtree _frozen_importlib
_frozen_importlib_external _functools _gdbm _hashlib _heapq _imp _io _json _locale _lsprof _lzma _markupbase _md5
_msi _multibytecodec _multiprocessing _opcode _opcode_metadata _operator _osx_support _overlapped _pickle
_posixshmem _posixsubprocess _py_abc _py_warnings _pydatetime _pydecimal _pyio _pyrepl _queue _random _scproxy _sha1
_sha2 _sha256 _sha3 _sha512 _signal _sitebuiltins _socket _sqlite3 _sre _ssl _stat _statistics _string _strptime
_struct _symtable _thread _threading_local _tkinter _tokenize _tracemalloc _typing _uuid _warnings _weakref
_weakrefset _winapi _wmi _zoneinfo abc aifc annotationlib argparse array ast asynchat asyncio asyncore atexit
audioop base64 bdb binascii bisect builtins bz2 cProfile calendar cgi cgitb chunk cmath cmd code codecs codeop
collections colorsys compileall compression concurrent configparser contextlib contextvars copy copyreg crypt csv
ctypes curses dataclasses datetime dbm decimal difflib dis distutils doctest email encodings ensurepip enum errno
faulthandler fcntl filecmp fileinput fnmatch fractions ftplib functools gc genericpath getopt getpass gettext glob
graphlib grp gzip hashlib heapq hmac html http imaplib imghdr imp importlib inspect io ipaddress itertools json
keyword linecache locale logging lzma mailbox mailcap marshal math mimetypes mmap modulefinder msilib msvcrt
multiprocessing netrc nis nntplib nt ntpath nturl2path numbers opcode operator optparse os ossaudiodev pathlib pdb
pickle pickletools pipes pkgutil platform plistlib poplib posix posixpath pprint profile pstats pty pwd py_compile
pyclbr pydoc pyexpat queue quopri random re readline reprlib resource rlcompleter runpy sched secrets select
selectors shelve shlex shutil signal site smtpd smtplib sndhdr socket socketserver spwd sqlite3 sre_compile
sre_constants sre_parse ssl stat statistics string stringprep struct subprocess sunau symtable sys sysconfig syslog
tabnanny tarfile telnetlib tempfile termios textwrap threading time timeit token tokenize tomllib trace traceback
tracemalloc tty types typing unicodedata unittest urllib uu uuid venv warnings wave weakref webbrowser winreg
winsound wsgiref xdrlib xml xmlrpc zipapp zipfile zipimport zlib zoneinfo`;

const TAKEN = new Set(`${RUNNER} ${STANDARD_LIBRARY}`.trim().split(/\s+/));
const TOP_LEVEL = /^(\w+)(\/__init__)?\.(py|([\w-]+\.)?so)$/;

/** `python -m` searches the current folder first, so a new module there can take the place of the runner's own. */
export function replacesPythonModule(existing: ReadonlyMap<string, unknown>, dir: string, path: string): boolean {
  if (existing.has(path)) return false;
  return ['', `${dir}/`].some((root) => {
    const name = path.startsWith(root) ? TOP_LEVEL.exec(path.slice(root.length))?.[1] : undefined;
    if (name === undefined || !TAKEN.has(name)) return false;
    return ![`${name}.py`, `${name}/__init__.py`].some((own) => existing.has(posix.join(root, own)));
  });
}
