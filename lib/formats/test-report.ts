import { isGoTestJson, parseGoTestJson } from './go-test-json.js';
import { parseJestJson } from './jest-json.js';
import { parseJunit } from './junit.js';
import { NO_ORIGIN, type ReportedCase, type ReportOrigin } from './test-cases.js';

/** The cases of a report in any known format, told by its content. Throws, saying why, where it cannot be believed. */
export function parseTestReport(bytes: Uint8Array, origin: ReportOrigin = NO_ORIGIN): ReportedCase[] {
  const text = new TextDecoder().decode(bytes).trimStart();
  if (text.startsWith('<')) return parseJunit(bytes, origin);
  if (isGoTestJson(text)) return parseGoTestJson(text, origin);
  if (text.startsWith('{')) return parseJestJson(text, origin);
  if (text === '') throw new Error('the report is empty');
  throw new Error("the report is not JUnit XML, jest's JSON or the output of `go test -json`");
}
