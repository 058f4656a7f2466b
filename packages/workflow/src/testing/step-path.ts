// How a test names a step: `deploy/region(1:eu)/wait`, or any ending of that.
import { BelayError } from '@belay/core';
import type { NodeStatus } from '../status/types.ts';
import type { Selector } from './schema.ts';

export interface Segment {
  readonly name: string;
  /** For an item of a loop: `1:eu`. */
  readonly item?: string | undefined;
}

export type StepPath = readonly Segment[];

const segmentPattern = /\.([^.([]+)(?:\((\d+:[^()]*)\))?/g;

/** From what follows the workflow's name in a node's name. Groups and attempts leave no mark, so all attempts share a path. */
export function pathOf(nodeName: string): StepPath {
  const path: Segment[] = [];
  for (let part; (part = segmentPattern.exec(nodeName));) path.push({ name: part[1] ?? '', item: part[2] });
  return path;
}

export function formatStepPath(path: StepPath): string {
  return path.map(({ name, item }) => (item === undefined ? name : `${name}(${item})`)).join('/');
}

export function parsePath(text: string): StepPath {
  const parts = [...text.matchAll(/([^/().\s]+)(?:\(([^()]*)\))?(?:\/(?!$)|$)/gy)];
  if (parts.map(([whole]) => whole).join('') === text)
    return parts.map(([, name = '', item]) => ({ name, item }));
  throw new BelayError('InvalidName', `'${text}' does not name a step`, {
    remedy: 'Write NAME, OUTER/NAME or NAME(ITEM).',
  });
}

export function templateNameOf({ templateRef, templateName }: NodeStatus): string | undefined {
  return templateRef?.template ?? templateName;
}

/** A node with its path. */
export interface NamedNode {
  readonly node: NodeStatus;
  readonly path: StepPath;
  /** The path as text. */
  readonly name: string;
}

export function matcherOf({ step, template, withInputs = {} }: Selector): (named: NamedNode) => boolean {
  const ending = step === undefined ? [] : parsePath(step);
  const inputs = Object.entries(withInputs);
  return ({ node, path }) =>
    ending.every((wanted, index) => isSegment(path[path.length - ending.length + index], wanted)) &&
    (template === undefined || isOfTemplate(node, template)) &&
    inputs.every(([name, value]) =>
      node.inputs?.parameters?.some((input) => input.name === name && input.value === value),
    );
}

/** An item may be given without its index. */
function isSegment(segment: Segment | undefined, { name, item }: Segment): boolean {
  if (segment?.name !== name) return false;
  return item === undefined || item === segment.item || item === segment.item?.replace(/^\d+:/, '');
}

/** `wanted` is `TEMPLATE`, or `WORKFLOWTEMPLATE/TEMPLATE`. */
function isOfTemplate(node: NodeStatus, wanted: string): boolean {
  const name = templateNameOf(node);
  if (!wanted.includes('/')) return wanted === name;
  return wanted === `${node.templateRef?.name ?? node.templateScope.split('/')[1]}/${name}`;
}

export function describeSelector({ step, template, withInputs }: Selector): string {
  const parts = [step && `the step '${step}'`, template && `the template '${template}'`].filter(Boolean);
  return `${parts.join(' of ')}${withInputs ? ' with those inputs' : ''}`;
}
