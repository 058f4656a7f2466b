import { hasUnknown, unknownValue } from '@belay/core';
import type { Scope, Variables } from '@belay/expressions';
import type { Item } from '../../spec/items.ts';
import { itemsOf } from '../../spec/loops.ts';
import type { WorkflowStep } from '../../spec/schema.ts';
import type { NodeStatus } from '../../status/types.ts';

/** A tag whose value can change while a loop runs, such as a global output or an expression that reads the time. */
const changingTag = /\{\{(?!\s*(inputs\.|item\b|workflow\.parameters\b|(steps|tasks)\.[-\w]+\.outputs\.))/;

export interface LoopList {
  readonly items: Item[];
  /** The filled texts that could change, and are not stored yet. They are to be inputs of the loop's group node. */
  readonly toStore: { readonly name: string; readonly value: string }[];
}

/** A loop's items as they were when it started. `group` is its StepGroup or TaskGroup node, if there is one yet. */
export function readLoopList(
  member: WorkflowStep,
  scope: Scope,
  group: NodeStatus | undefined,
  attempt: number,
): LoopList {
  const stored = new Map(group?.inputs?.parameters?.map(({ name, value }) => [name, value]));
  const toStore: LoopList['toStore'] = [];
  const items = itemsOf(member, (text) => {
    // `argo retry --parameter` is meant to change a list that comes from the workflow's parameters.
    const suffix = text.includes('workflow.parameters') ? ` (attempt ${attempt})` : '';
    const name = `${member.name}${suffix}: ${text}`;
    const value = stored.get(name) ?? scope.fill(text, { strict: true });
    if (changingTag.test(text) && !stored.has(name)) {
      stored.set(name, value);
      toStore.push({ name, value });
    }
    return value;
  });
  return { items, toStore };
}

/** For a dry run: one placeholder in the place of a list that cannot be read yet. Undefined for any other list. */
export function unknownLoopItem(member: WorkflowStep, scope: Scope): Item | undefined {
  let unknown: string | undefined;
  try {
    itemsOf(member, (text) => {
      const value = scope.fill(text, { strict: true });
      if (hasUnknown(value)) unknown = value;
      return value;
    });
    return undefined;
  } catch {
    return unknown && JSON.stringify(unknownValue(`an item of ${unknown}`));
  }
}

/** An unknown item may be a map, and then each of its fields is unknown too. */
export function unknownItemFields(item: Item): Variables {
  const isUnknown = item.startsWith('"') && hasUnknown(item);
  return (name) => (isUnknown && /^item\../.test(name) ? unknownValue(`${item} ${name}`) : undefined);
}
