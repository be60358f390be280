import { InputError } from '../../lib/common/errors.js';
import { code, review } from './code.js';
import type { Demo } from './demo.js';
import { refund } from './refund.js';
import { ui } from './ui.js';

export const DEMOS: Demo[] = [code, review, ui, refund];

export function demoNamed(name: string): Demo {
  const demo = DEMOS.find((one) => one.name === name);
  if (demo) return demo;
  throw new InputError(`There is no demo "${name}". Choose one of ${DEMOS.map((one) => one.name).join(', ')}.`);
}
