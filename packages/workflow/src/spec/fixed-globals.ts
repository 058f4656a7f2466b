import { goJson } from '@belay/core';
import type { Authored } from '@belay/expressions';
import { argo } from '../names.ts';
import { timestamp } from '../status/timestamp.ts';
import { parametersJson } from './go-records.ts';
import type { Workflow } from './schema.ts';

/** The `workflow.*` variables that are settled before the workflow starts. */
export function fixedGlobals({
  metadata,
  spec,
}: Pick<Workflow, 'metadata' | 'spec'>): Map<string, string | Authored> {
  const { labels = {}, annotations = {} } = metadata;
  const parameters = spec.arguments?.parameters ?? [];
  const globals: [string, string | Authored | undefined][] = [
    ['name', metadata.name ?? ''],
    ['namespace', metadata.namespace ?? ''],
    ['uid', metadata.uid ?? ''],
    ['serviceAccountName', spec.serviceAccountName ?? ''],
    ['mainEntrypoint', spec.entrypoint],
    ['priority', spec.priority?.toString()],
    ['scheduledTime', annotations[`${argo}/scheduled-time`]],
    ...creationTimes(new Date(metadata.creationTimestamp ?? 0)),
    ...group('labels', goJson(labels), Object.entries(labels)),
    ...group('annotations', goJson(annotations), Object.entries(annotations)),
    ...group(
      'parameters',
      parametersJson(parameters),
      parameters.map(({ name, value, default: fallback }) => [name, { authored: value ?? fallback ?? '' }]),
    ),
  ];
  return new Map(
    globals.flatMap(([name, value]) => (value === undefined ? [] : [[`workflow.${name}`, value]])),
  );
}

function group(
  name: string,
  json: string,
  members: [string, string | Authored][],
): [string, string | Authored][] {
  return [
    [name, json],
    [`${name}.json`, json],
    ...members.map(([key, value]): [string, string | Authored] => [`${name}.${key}`, value]),
  ];
}

const months = 'January February March April May June July August September October November December'.split(
  ' ',
);
const days = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

/** In UTC, whole and by strftime letter. */
function creationTimes(time: Date): [string, string][] {
  const two = (value: number): string => String(value).padStart(2, '0');
  const [month = '', day = '', hour] = [
    months[time.getUTCMonth()],
    days[time.getUTCDay()],
    time.getUTCHours(),
  ];
  const parts = {
    RFC3339: timestamp(time.getTime()),
    s: String(Math.floor(time.getTime() / 1000)),
    Y: String(time.getUTCFullYear()),
    y: two(time.getUTCFullYear() % 100),
    m: two(time.getUTCMonth() + 1),
    B: month,
    b: month.slice(0, 3),
    d: two(time.getUTCDate()),
    A: day,
    a: day.slice(0, 3),
    H: two(hour),
    I: two(hour % 12 || 12),
    p: hour < 12 ? 'AM' : 'PM',
    M: two(time.getUTCMinutes()),
    S: two(time.getUTCSeconds()),
    L: '.000',
    Z: 'UTC',
    z: '+0000',
  };
  return [
    ['creationTimestamp', parts.RFC3339],
    ...Object.entries(parts).map(([key, value]): [string, string] => [`creationTimestamp.${key}`, value]),
  ];
}
