import { delimiter, join } from 'node:path';
import { fileWith, start, type Launch } from '../../harness/belay.fixture.ts';
import { root } from '../../harness/paths.ts';
import { example } from '../docs/page.fixture.ts';

/** Types each line after `belay` into an interactive bash, presses Tab, and resolves to the words that it then has. */
export async function completionsInBash(lines: readonly string[], launch: Launch = {}) {
  const setUp = fileWith(
    `${example('docs/cli.md', 'belay completion bash')}\nshow() { shift; echo "=$*"; }`,
    'bashrc',
  );
  // Ctrl-A goes to the start of the line.
  const stdin = lines.map((line) => `belay ${line}\t\u0001show \n`).join('');
  const PATH = [join(root, 'node_modules/.bin'), process.env.PATH].join(delimiter);
  const env = { PATH, HISTFILE: '', INPUTRC: '/dev/null', TERM: 'xterm' };
  const { stdout } = await start('bash', ['--noprofile', '--rcfile', setUp, '-i'], { ...launch, stdin, env })
    .ended;
  return [...stdout.matchAll(/=(.*)\n/g)].map(([, words]) => words);
}
