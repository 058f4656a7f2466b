import { expect, test } from 'vitest';
import { Terminal } from './terminal.ts';

const terminalOn = (isTTY: boolean, env = {}) => new Terminal(process.stdout, Object({ isTTY }), env);

test.for([
  ['a terminal', true, {}, '\u001b[31mx\u001b[39m'],
  ['a pipe', false, {}, 'x'],
  ['NO_COLOR', true, { NO_COLOR: '1' }, 'x'],
  ['a dumb terminal', true, { TERM: 'dumb' }, 'x'],
] as const)('colour with %s', ([, isTTY, env, painted]) => {
  expect(terminalOn(isTTY, env).paint('x', 'red')).toBe(painted);
});

test.for([
  ['\u001b[2Jgone', '\\u001b[2Jgone'],
  ['a\r::error::b', 'a\\u000d::error::b'],
  ['two\n  lines', 'two lines'],
  ['\u202edeliaf', '\\u202edeliaf'],
  ['grüße 🪿', 'grüße 🪿'],
])("a cluster's text %j cannot steer the terminal", ([text = '', shown]) => {
  expect(terminalOn(false).paint(text)).toBe(shown);
});

test('a secret is hidden inside a message, and a short one only by itself', () => {
  const terminal = terminalOn(false);
  terminal.secrets.add('hunter2');
  terminal.secrets.add('a');
  expect(['saw "hunter2" again', 'a'].map((text) => terminal.paint(text))).toEqual([
    'saw "(hidden)" again',
    '(hidden)',
  ]);
});
