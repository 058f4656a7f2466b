// The variables through which later steps read the results of earlier ones.
import { goJson, htmlEscaped, isJsonObject, jsonChildren, tryParseJson, unknownValue } from '@belay/core';
import type { Authored, Variables } from '@belay/expressions';
import type { Template, WorkflowStep } from '../../spec/schema.ts';
import type { NodePhase, NodeStatus } from '../../status/types.ts';
import { outputsOf } from '../../templates/kinds.ts';
import type { Assumptions } from '../assumptions.ts';
import type { RunState } from '../run-state.ts';
import { artifactValue } from './artifacts.ts';

/** How a step or task ended. */
export interface MemberResult {
  readonly member: WorkflowStep;
  /** Undefined for a loop in steps, which has no node of its own. */
  readonly node: NodeStatus | undefined;
  /** The nodes of a loop's items, in order. */
  readonly items?: readonly NodeStatus[] | undefined;
  /** Whether some of its items were not allowed to start. */
  readonly isPartial?: boolean | undefined;
  /** A daemon that was once ready counts as Running, even if it has ended since. */
  readonly phase: NodePhase;
}

const fields = [
  'id',
  'status',
  'exitCode',
  'ip',
  'startedAt',
  'finishedAt',
  'hostNodeName',
  'outputs.result',
];

/** `steps.NAME.*` or `tasks.NAME.*` */
export function resultVariables(
  run: RunState,
  { prefix, templateScope }: { prefix: string; templateScope: string },
  results: ReadonlyMap<string, MemberResult>,
): Variables {
  const templateOf = ({ member, node }: MemberResult): Template | undefined => {
    const named = {
      template: node?.templateName ?? member.template,
      templateRef: node?.templateRef ?? member.templateRef,
    };
    return run.library.find(templateScope, { ...named, inline: member.inline })?.template;
  };
  const aggregates = new Map<string, string | undefined>();
  const lookUp = (name: string): string | Authored | undefined => {
    const [, root, member = '', field = ''] = /^([^.]*)\.([^.]*)\.(.*)$/.exec(name) ?? [];
    const result = root === prefix ? results.get(member) : undefined;
    if (result === undefined) return undefined;
    if (run.assumptions && isUnknown(run.assumptions, result, field))
      return unknownValue(`${(result.node ?? result.items?.[0])?.name} ${field}`);
    if (field === 'status') return result.phase;
    if (result.items && field.startsWith('outputs.artifacts.')) return undefined;
    if (result.items && field.startsWith('outputs.')) {
      if (!aggregates.has(name)) aggregates.set(name, aggregate(result.items, field));
      return aggregates.get(name);
    }
    return result.node && fieldOf(run, run.nodes.lastAttempt(result.node), field, templateOf(result));
  };
  const names = (): string[] =>
    [...results].flatMap(([member, result]) => {
      const template = templateOf(result);
      const outputs = (template ? outputsOf(template) : []).map(({ name }) => `outputs.parameters.${name}`);
      return [...fields, ...outputs].map((field) => `${prefix}.${member}.${field}`);
    });
  return Object.assign(lookUp, { names });
}

function isUnknown(assumptions: Assumptions, { node, items = [] }: MemberResult, field: string): boolean {
  if (field.startsWith('outputs.artifacts.')) return false;
  const isAssumed = (each: NodeStatus | undefined): boolean =>
    each !== undefined && assumptions.alternativeOf(each.name) !== undefined;
  return /^(id|startedAt|finishedAt|hostNodeName)$/.test(field) || isAssumed(node) || items.some(isAssumed);
}

function fieldOf(
  run: RunState,
  node: NodeStatus,
  field: string,
  template: Template | undefined,
): string | Authored | undefined {
  if (field === 'exitCode') return node.outputs?.exitCode;
  if (field === 'outputs.result') return node.outputs?.result;
  if (field === 'ip') return node.podIP;
  if (field === 'id' || field === 'startedAt' || field === 'finishedAt' || field === 'hostNodeName')
    return node[field];
  if (field.startsWith('outputs.artifacts.'))
    return artifactValue(node.outputs?.artifacts?.find(({ name }) => field === `outputs.artifacts.${name}`));
  const isNamed = (output: { name: string }): boolean => field === `outputs.parameters.${output.name}`;
  const value = node.outputs?.parameters?.find(isNamed)?.value;
  if (value !== undefined || (node.phase === 'Succeeded' && node.type !== 'Suspend')) return value;
  const fallback = template?.outputs?.parameters?.find(isNamed)?.valueFrom?.default;
  return fallback === undefined ? undefined : { authored: fallback, scope: run.globals.scope };
}

/** A JSON list over the items that succeeded. `argo resubmit --memoized` leaves those Skipped, with their outputs. */
function aggregate(items: readonly NodeStatus[], field: string): string | undefined {
  const outputs = items.flatMap(
    ({ phase, outputs: own }) => ((phase === 'Succeeded' || phase === 'Skipped') && own) || [],
  );
  if (field === 'outputs.result') {
    // A result that is JSON keeps the order of its keys.
    const results = outputs.flatMap(({ result }) =>
      result === undefined
        ? []
        : (tryParseJson(result) ?? null) === null
          ? goJson(result)
          : jsonChildren(`[${result}]`),
    );
    return htmlEscaped(`[${results.join(',')}]`);
  }
  const lists = outputs.flatMap(({ parameters }) => (parameters ? [parameters] : []));
  if (field === 'outputs.parameters')
    return goJson(
      lists.map((parameters) => Object.fromEntries(parameters.map(({ name, value }) => [name, value]))),
    );
  const values = lists
    .flat()
    .flatMap(({ name, value }) => (field === `outputs.parameters.${name}` ? (value ?? []) : []));
  const documents = values.map(tryParseJson).filter((value) => Array.isArray(value) || isJsonObject(value));
  return goJson(documents.length === values.length ? documents : values);
}

const usedResults = new WeakMap<Template, ReadonlySet<string | undefined>>();
const resultMention =
  /(?:steps|tasks)\??(?:\.([-\w]+)|\.?\[\\?['"`]([-\w]+)\\?['"`]\])\W{1,4}outputs\W{1,5}result/g;

/** The members whose `outputs.result` the template mentions. Only theirs is worth capturing. */
export function resultsUsedIn(template: Template): ReadonlySet<string | undefined> {
  const mentions = (): Iterable<RegExpMatchArray> => JSON.stringify(template).matchAll(resultMention);
  const names =
    usedResults.get(template) ?? new Set(Array.from(mentions(), ([, plain, quoted]) => plain ?? quoted));
  usedResults.set(template, names);
  return names;
}
