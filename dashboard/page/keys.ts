/** `/` goes to the search, and `j` and `k` step through the page's rows. No key acts. */
export function listenForKeys(): void {
  addEventListener('keydown', (event) => {
    const isTyping = event.target instanceof Element && event.target.closest('input, textarea, select, dialog');
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const target = targetOf(event.key);
    if (!target) return;
    event.preventDefault();
    target.focus();
  });
}

function targetOf(key: string): HTMLElement | null | undefined {
  if (key === '/') return document.querySelector<HTMLElement>('input[type=search]');
  if (key !== 'j' && key !== 'k') return null;
  const rows = [...document.querySelectorAll<HTMLElement>('[data-row]')];
  const at = rows.findIndex((row) => row === document.activeElement);
  return rows[Math.max(0, at + (key === 'j' ? 1 : -1))];
}
