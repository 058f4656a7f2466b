import { BelayError, metadataOf, textAt, type JsonObject } from '@belay/core';
import type { Target } from '@belay/kube';
import { onTarget, resolve, targetOf, type Existing, type Located } from '../locate.ts';
import { renewLastApplied } from '../merge/last-applied.ts';
import { withMetadata } from '../metadata.ts';
import { operationsWithOwner, wantsOwner, withOwner } from '../owner.ts';
import type { Document } from '../plan/manifest.ts';
import type { Plan } from '../plan/plan.ts';
import type { Reference } from '../plan/selection.ts';
import type { StepSession } from '../session.ts';
import { apply } from './apply.ts';
import { create, createGenerated } from './create.ts';
import { deleteSelection } from './delete.ts';
import { get } from './get.ts';
import { jsonPatch, patch } from './patch.ts';
import { replace } from './replace.ts';
import { versionedWrite } from './versioned-write.ts';

/** Carries the action out, and returns the objects as it left them. */
export async function act(session: StepSession, plan: Plan): Promise<Located[]> {
  const { work } = plan;
  switch (work.action) {
    case 'get':
      return get(session, work.selection, plan);
    case 'delete':
      await deleteSelection(session, work.selection);
      return [];
    case 'create':
      refuseDuplicates(session, work.documents);
      return send(session, work.documents, (target, body, { generated }, position) =>
        generated
          ? createGenerated(session, target, renewLastApplied(body), position)
          : create(session, target, renewLastApplied(body)),
      );
    case 'apply':
      return send(session, work.documents, (target, body) =>
        versionedWrite(session, body, (each) => apply(each, target, body)),
      );
    case 'replace':
      if (session.flags.force) refuseDuplicates(session, work.documents);
      return send(session, work.documents, (target, body) =>
        versionedWrite(session, body, (each) => replace(each, target, renewLastApplied(body))),
      );
    case 'patch':
      return send(session, work.documents, (target, body) =>
        versionedWrite(session, body, (each) => patch(each, target, body, work.strategy)),
      );
    case 'jsonPatch':
      return writeInOrder(session, work.references, (target) =>
        jsonPatch(session, target, operationsWithOwner(session, target, work.operations)),
      );
  }
}

async function send(
  session: StepSession,
  documents: readonly Document[],
  write: (target: Target, body: JsonObject, document: Document, position: number) => Promise<JsonObject>,
): Promise<Existing[]> {
  for (const document of documents.slice(1)) await checkNamespace(session, document);
  return writeInOrder(session, documents, (target, document, position) => {
    const { type, body } = document;
    const placed = typeof type === 'string' ? body : withMetadata(body, { namespace: target.namespace });
    return write(target, withOwner(session, target, placed), document, position);
  });
}

async function writeInOrder<Item extends Reference>(
  session: StepSession,
  items: readonly Item[],
  write: (target: Target, item: Item, position: number) => Promise<JsonObject>,
): Promise<Existing[]> {
  const written: Existing[] = [];
  for (const [position, item] of items.entries()) {
    const found = await onTarget(session, item, async (target) => {
      const object = await write(target, item, position);
      return { target: { ...target, name: metadataOf(object).name || target.name }, object };
    });
    written.push(found);
  }
  return written;
}

/** Fails before anything is written if this later document would be refused for its namespace. */
async function checkNamespace(session: StepSession, document: Document): Promise<void> {
  const flagged = session.flags.namespace;
  const namespace = document.namespace ?? flagged ?? session.namespace;
  const leavesOwner = namespace !== session.namespace && wantsOwner(session, document.body);
  if (namespace === (flagged ?? namespace) && !leavesOwner) return;
  try {
    const target = targetOf(session, document, await resolve(session, document, { retryMissesFor: 0 }));
    withOwner({ ...session, onWarning: () => {} }, target, document.body);
  } catch (error) {
    // An earlier document may define the kind. The same checks are made when this one's turn comes.
    if (!(error instanceof BelayError && error.code === 'UnknownKind')) throw error;
  }
}

/** The second of two documents for one object would adopt what the first created, and be lost in silence. */
function refuseDuplicates(session: StepSession, documents: readonly Document[]): void {
  const seen = new Set<string>();
  const defaultNamespace = session.flags.namespace ?? session.namespace;
  for (const { body, name, namespace = defaultNamespace, generated } of documents) {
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
