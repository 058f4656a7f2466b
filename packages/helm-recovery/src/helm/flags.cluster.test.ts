import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { flagRules } from './flags.ts';

test.for([3, 4] as const)('Belay reads every flag of Helm %i as Helm does', (major) => {
  const help = execFileSync(join(inject('helm')[major], 'helm'), ['upgrade', '--help'], { encoding: 'utf8' });
  const listed = [...help.matchAll(/^ {2}(?:-(\w),| {3}) --([-\w]+)( \S+)? {2}/gm)].filter(
    ([, , name]) => name !== 'help',
  );
  const real = listed.map(([, short, name, type]) => ({
    name,
    short,
    isSwitch: type === undefined || type.includes('[='),
  }));
  const ours = real.map(({ name = '' }) => {
    const rule = flagRules.get(name);
    return (
      (rule?.only ?? major) === major && {
        name,
        short: rule?.short,
        isSwitch: rule && rule.takes === 'switch',
      }
    );
  });
  expect(real.length).toBeGreaterThan(50);
  expect(ours).toEqual(real);
});
