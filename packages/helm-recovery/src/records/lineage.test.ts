import { expect, test } from 'vitest';
import { historyOf, record } from './history.fixture.ts';
import { diffBaseOf, needsInstall } from './lineage.ts';

/** Each line is a number, the operation that wrote the record, a status, and perhaps a description. */
const history = (lines: readonly string[]) =>
  historyOf(
    ...lines.map((line) => {
      const [, number, operation, status = '', description] =
        /^(\d+) (\w+) ([-\w]+)(?:: (.*))?$/.exec(line) ?? [];
      const info = {
        status,
        description,
        first_deployed: 'then',
        last_deployed: operation === 'install' ? 'then' : 'later',
      };
      return record(Number(number), status, { body: { info } });
    }),
  );

test.for<[string[], boolean, number | undefined]>([
  [[], false, undefined],
  [['1 install failed'], true, undefined],
  [['1 install pending-install'], true, undefined],
  [['1 install failed', '2 upgrade failed', '3 install failed'], true, undefined],
  [['1 install superseded: superseded by new release', '2 install failed'], true, undefined],
  [['1 install uninstalled'], false, undefined],
  [['1 install deployed', '2 upgrade failed'], false, 1],
  [['1 install deployed', '2 install failed'], false, 1],
  [['1 install failed', '2 install deployed', '3 upgrade failed'], false, 2],
  [['1 install superseded: Install complete', '2 upgrade pending-upgrade'], false, 2],
  [['1 install superseded: our own words', '2 upgrade failed'], false, 2],
  [['1 install failed: Marked failed by Belay: it was left uninstalling'], false, 1],
  [['7 upgrade failed', '8 upgrade failed'], false, 8],
  [['1 install failed', '8 upgrade failed'], false, 8],
])('%j needs an install: %s; Helm starts from %s', ([lines, install, base]) => {
  expect(needsInstall(history(lines))).toBe(install);
  expect(diffBaseOf(history(lines))?.number).toBe(base);
});
