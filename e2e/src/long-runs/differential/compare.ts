// Decides whether Belay did what Helm did. Each function gives the differences, in words.
import { isJsonObject, sameJson, stringifyJson, type Json } from '@belay/core';
import type { HookEvent } from './observe.ts';

/** The result of an install or an upgrade, with the namespace's name taken out. */
export interface DeployResult {
  /** The objects, which of them kept their UIDs, the claims that were deleted, and the deployed revision. */
  readonly state: Json;
  readonly hooks: readonly HookEvent[];
}

export interface DryRunResult {
  readonly passed: boolean;
  readonly stderr: string;
  readonly writes: readonly string[];
}

export function compareDeploys(helm: DeployResult, belay: DeployResult, interrupted: boolean): string[] {
  const compareHooks = interrupted ? compareRepeatedHooks : compareHookEvents;
  return [...compareHooks(helm.hooks, belay.hooks), ...compareJson(helm.state, belay.state, [])];
}

export function compareDryRuns(
  helm: DryRunResult,
  belay: DryRunResult,
  reason: string | undefined,
): string[] {
  const describe = ({ passed, stderr }: DryRunResult): string =>
    passed ? 'passes' : `fails with: ${stderr.trim()}`;
  const lacksReason =
    !helm.passed && reason !== undefined && helm.stderr.includes(reason) && !belay.stderr.includes(reason);
  return [
    ...(helm.passed !== belay.passed || lacksReason
      ? [sideBySide('the verdict', describe(helm), describe(belay))]
      : []),
    ...belay.writes.map((write) => `Belay's dry run wrote: ${write}`),
  ];
}

function compareHookEvents(helm: readonly HookEvent[], belay: readonly HookEvent[]): string[] {
  const lines = (events: readonly HookEvent[]): string =>
    events.map(({ type, hook }) => `${type} ${hook}`).join('\n');
  return compareJson(lines(helm), lines(belay), ['hooks']);
}

/** After an interruption a hook may run again. Still, all of Helm's run in Helm's order, and no other does. */
function compareRepeatedHooks(helm: readonly HookEvent[], belay: readonly HookEvent[]): string[] {
  const runs = (events: readonly HookEvent[]): string[] =>
    events.filter(({ type }) => type !== 'DELETED').map(({ hook }) => hook);
  const [wanted, seen] = [runs(helm), runs(belay)];
  const inOrder = seen.reduce((count, hook) => (hook === wanted[count] ? count + 1 : count), 0);
  const isRight = inOrder === wanted.length && seen.every((hook) => wanted.includes(hook));
  return isRight
    ? []
    : [sideBySide('the hooks that ran', wanted.join('; ') || 'none', seen.join('; ') || 'none')];
}

function compareJson(helm: Json | undefined, belay: Json | undefined, path: readonly string[]): string[] {
  if (helm !== undefined && belay !== undefined && sameJson(helm, belay)) return [];
  if (isJsonObject(helm) && isJsonObject(belay)) {
    const keys = new Set([...Object.keys(helm), ...Object.keys(belay)]);
    return [...keys].flatMap((key) => compareJson(helm[key], belay[key], [...path, key]));
  }
  if (Array.isArray(helm) && Array.isArray(belay) && helm.length === belay.length)
    return helm.flatMap((item, index) => compareJson(item, belay[index], [...path, String(index)]));
  if (typeof helm === 'string' && typeof belay === 'string' && `${helm}${belay}`.includes('\n')) {
    const [left, right] = [helm.split('\n'), belay.split('\n')];
    const line = [...left, undefined].findIndex((text, index) => text !== right[index]);
    return compareJson(left[line], right[line], [...path, `line ${line + 1}`]);
  }
  const [left = '', right = ''] = [helm, belay].map((value) =>
    value === undefined ? 'absent' : stringifyJson(value),
  );
  const from = Math.max(0, left.split('').findIndex((character, index) => character !== right[index]) - 40);
  const excerpt = (text: string): string => `${from > 0 ? '...' : ''}${text.slice(from, from + 160)}`;
  return [sideBySide(path.join(' > '), excerpt(left), excerpt(right))];
}

function sideBySide(subject: string, helm: string, belay: string): string {
  return `${subject}\n  Helm:  ${helm}\n  Belay: ${belay}`;
}
