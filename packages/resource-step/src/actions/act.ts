import { BelayError, textAt, type JsonObject } from '@belay/core';
import type { Target } from '@belay/kube';
import { at, resolve, targetOf, type Found, type Sighting } from '../locate.ts';
import { renewLastApplied } from '../merge/last-applied.ts';
import { addressOf, withMetadata } from '../metadata.ts';
import { operationsWithOwner, seeksOwner, withOwner } from '../owner.ts';
import type { Document } from '../plan/manifest.ts';
import type { Plan } from '../plan/plan.ts';
import type { Reference } from '../plan/selection.ts';
import type { Session } from '../session.ts';
import { apply } from './apply.ts';
import { create, createGenerated } from './create.ts';
import { deleteSelection } from './delete.ts';
import { get } from './get.ts';
import { jsonPatch, patch } from './patch.ts';
import { replace } from './replace.ts';

/** Carries the action out, and returns the objects as it left them. */
export async function act(session: Session, plan: Plan): Promise<Sighting[]> {
  const { work } = plan;
  switch (work.action) {
    case 'get':
      return get(session, work.selection, plan);
    case 'delete':
      await deleteSelection(session, work.selection);
      return [];
    case 'create':
      refuseRepeats(session, work.documents);
      return send(session, work.documents, (target, body, { generated }, position) =>
        generated
          ? createGenerated(session, target, renewLastApplied(body), position)
          : create(session, target, renewLastApplied(body)),
      );
    case 'apply':
      return send(session, work.documents, (target, body) => apply(session, target, body));
    case 'replace':
      if (session.flags.force) refuseRepeats(session, work.documents);
      return send(session, work.documents, (target, body) =>
        replace(session, target, renewLastApplied(body)),
      );
    case 'patch':
      return send(session, work.documents, (target, body) => patch(session, target, body, work.strategy));
    case 'jsonPatch':
      return inTurn(session, work.references, (target) =>
        jsonPatch(session, target, operationsWithOwner(session, target, work.operations)),
      );
  }
}

async function send(
  session: Session,
  documents: readonly Document[],
  write: (target: Target, body: JsonObject, document: Document, position: number) => Promise<JsonObject>,
): Promise<Found[]> {
  for (const document of documents.slice(1)) await refuseMisplaced(session, document);
  return inTurn(session, documents, (target, document, position) => {
    const { type, body } = document;
    const placed = typeof type === 'string' ? body : withMetadata(body, { namespace: target.namespace });
    return write(target, withOwner(session, target, placed), document, position);
  });
}

async function inTurn<Item extends Reference>(
  session: Session,
  items: readonly Item[],
  write: (target: Target, item: Item, position: number) => Promise<JsonObject>,
): Promise<Found[]> {
  const written: Found[] = [];
  for (const [position, item] of items.entries()) {
    const found = await at(session, item, async (target) => {
      const object = await write(target, item, position);
      return { target: { ...target, name: addressOf(object).name || target.name }, object };
    });
    written.push(found);
  }
  return written;
}

/** Fails now, with nothing written, where a later document would fail for its namespace. */
async function refuseMisplaced(session: Session, document: Document): Promise<void> {
  const flagged = session.flags.namespace;
  const namespace = document.namespace ?? flagged ?? session.namespace;
  const leavesOwner = namespace !== session.namespace && seeksOwner(session, document.body);
  if (namespace === (flagged ?? namespace) && !leavesOwner) return;
  try {
    const target = targetOf(session, document, await resolve(session, document, { patience: 0 }));
    withOwner({ ...session, onWarning: () => {} }, target, document.body);
  } catch (error) {
    // An earlier document may define the kind. The same checks are made when this one's turn comes.
    if (!(error instanceof BelayError && error.code === 'UnknownKind')) throw error;
  }
}

/** The second of two documents for one object would adopt what the first created, and be lost in silence. */
function refuseRepeats(session: Session, documents: readonly Document[]): void {
  const seen = new Set<string>();
  for (const {
    body,
    name,
    namespace = session.flags.namespace ?? session.namespace,
    generated,
  } of documents) {
    const [group, kind] = [textAt(body, 'apiVersion')?.replace(/[^/]*$/, ''), textAt(body, 'kind')];
    const key = [group, kind, namespace, name].join(' ');
    if (seen.has(key) && !generated) {
      throw new BelayError('InvalidManifest', 'the manifest creates it twice', {
        object: `${kind} ${name}`,
        remedy: 'Remove or rename one of the two documents.',
      });
    }
    seen.add(key);
  }
}
