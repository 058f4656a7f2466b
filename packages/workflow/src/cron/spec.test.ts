import { formatPath, parseYaml } from '@belay/core';
import { expect, test } from 'vitest';
import { checkCronSpec } from './spec.ts';

const problemsOf = (fields: string) =>
  checkCronSpec(parseYaml(`{workflowSpec: {any: thing}, ${fields}}`)[0]?.value ?? null).map(
    ({ severity, path, message }) => `${severity} ${formatPath(path)}: ${message}`,
  );

test.each([
  'schedule: "@daily"',
  'schedules: ["@daily", "CRON_TZ=UTC * * * * *"], concurrencyPolicy: Replace',
  'schedule: "", schedules: ["@daily"], concurrencyPolicy: "", workflowMetadata: {creationTimestamp: null}',
])('accepts %s', (fields) => {
  expect(problemsOf(fields)).toEqual([]);
});

test.each([
  ['schedules: []', 'error schedules: needs at least one'],
  ['schedule: "@daily", schedules: ["@daily"]', 'error schedule: cannot be used with schedules'],
  ['schedules: ["@daily", "* * * * * *"]', 'error schedules[1]: a schedule has five fields'],
  ['schedule: "0 0 * * 7"', "'7' is not valid as the day of the week"],
  ['schedule: "0 0 L * *"', "'L' is not valid as the day of the month"],
  ['schedule: "0 0 0 * *"', "'0' is not valid as the day of the month"],
  ['schedule: "0 22-2 * * *"', "'22-2' is not valid as the hour"],
  ['schedule: "*/0 * * * *"', "'*/0' is not valid as the minute"],
  ['schedule: ", * * * *"', "',' is not valid as the minute"],
  ['schedule: "0 0 * * 1#2"', "'1#2' is not valid"],
  ['schedule: "@reboot"', "'@reboot' is not a shorthand"],
  ['schedule: "@every 1d"', "'1d' is not a duration"],
  ['schedule: "TZ=Mars/Gale @daily"', "error schedule: 'Mars/Gale' is not a time zone"],
  ['schedule: "@daily", timezone: Mars/Gale', "error timezone: 'Mars/Gale' is not a time zone"],
  ['schedule: "TZ=UTC @daily", timezone: UTC', 'and so does timezone'],
  ['schedule: "@daily", concurrencyPolicy: forbid', 'must be Allow, Forbid or Replace'],
  ['schedule: "@daily", startingDeadlineSeconds: -1', 'must be at least 0'],
  ['schedule: "@daily", when: "{{= nwo() }}"', "error when: unknown function 'nwo'"],
  ['schedule: "@daily", stopStrategy: {expression: "1 +"}', 'error stopStrategy.expression: unexpected end'],
  ['schedule: "@daily", timeZone: UTC', "error timeZone: unknown field 'timeZone'"],
  ['schedule: "@daily", workflowMetadata: {name: a}', 'warning workflowMetadata.name: has no effect'],
])('objects to %s', (fields, problem) => {
  expect(problemsOf(fields)).toEqual([expect.stringContaining(problem)]);
});
