// Records who did something, in the labels and the words that Argo uses.
import { objectAt, type JsonObject } from '@belay/core';
import { argo } from '@belay/workflow';
import type { Identity } from './caller.ts';

/** Undefined for setting a step, which Argo gives no name. */
export type Action = 'Suspend' | 'Resume' | 'Stop' | 'Terminate' | 'Retry' | 'Update' | undefined;
type Labels = Record<string, string | undefined>;

/** What is left of a text in a label: at most its last 63 characters. */
export function labelValueOf(text: string | undefined): string | undefined {
  return text
    ?.replace(/[^-\w.]/gu, '-')
    .slice(-63)
    .replace(/^[-_.]+|[-_.]+$/g, '');
}

export function emailLabelOf(email: string | undefined): string | undefined {
  return labelValueOf(email?.replace('@', '.at.'));
}

/** A label that the identity has no value for is undefined, so that it replaces one that names someone else. */
export function labelsOf(role: 'creator' | 'actor', identity: Identity | undefined): Labels {
  return {
    [`${argo}/${role}`]: labelValueOf(identity?.subject),
    [`${argo}/${role}-email`]: emailLabelOf(identity?.email),
    [`${argo}/${role}-preferred-username`]: labelValueOf(identity?.preferredUsername),
  };
}

/** The object, with the labels that name its last action and who took it. */
export function withActor(object: JsonObject, action: Action, identity: Identity | undefined): JsonObject {
  const labels = { ...objectAt(object, 'metadata', 'labels'), ...actorLabels(action, identity) };
  return { ...object, metadata: { ...objectAt(object, 'metadata'), labels } };
}

/** The same labels for a merge patch, in which null removes one. */
export function actorPatch(action: Action, identity: Identity | undefined): JsonObject {
  return Object.fromEntries(
    Object.entries(actorLabels(action, identity)).map(([name, value]) => [name, value ?? null]),
  );
}

function actorLabels(action: Action, identity: Identity | undefined): Labels {
  return { ...labelsOf('actor', identity), [`${argo}/action`]: identity && action };
}

/** Such as `Resumed by: map[Email:alice@example.com User:1234]`. */
export function attribution(verb: string, identity: Identity | undefined): string | undefined {
  if (identity === undefined) return undefined;
  const { email: Email, preferredUsername: PreferredUsername, subject: User } = identity;
  const fields = Object.entries({ Email, PreferredUsername, User }).flatMap(([name, value]) =>
    value ? `${name}:${value}` : [],
  );
  return `${verb} by: map[${fields.join(' ')}]`;
}
