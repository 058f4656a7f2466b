import { expect, test } from 'vitest';
import { createProgram } from '../program.ts';
import { candidatesFor, type NameLister } from './candidates.ts';

const listNames: NameLister = async (kind, options) => [`${kind}-in-${options.get('namespace')}`];

test.for<[string, string[]]>([
  ['re', ['retry', 'resume', 'releases', 'recover']],
  ['-n get su', ['submit']],
  ['completion ', ['bash', 'zsh', 'fish']],
  ['get --inst', ['--instance-id']],
  ['get -o ', ['json', 'yaml', 'name', 'wide', 'short']],
  ['run -o ', ['json']],
  ['get -n a ', ['workflow-in-a']],
  ['-na get --watch ', ['workflow-in-a']],
  ['stop --namespace=a workflow-in-a ', []],
  ['logs -n=a one ', []],
  ['submit -n a --from=', ['--from=source-in-a']],
  ['submit -p ', []],
  ['nonsense --more x', []],
])('belay %s', async ([line, expected]) => {
  const words = line.split(' ');
  const candidates = await candidatesFor(await createProgram(words), words, listNames);
  expect(candidates.map(({ word }) => word)).toEqual(expected);
});
