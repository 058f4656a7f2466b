import { BelayError, isJsonObject, valueAt, type FieldPath, type YamlDocument } from '@belay/core';
import { readOperations, type Operation } from '../merge/json-patch.ts';
import type { Action, MergeStrategy } from '../step.ts';
import type { CommandLine } from './flags.ts';
import { documentsOf, type Document } from './manifest.ts';
import type { Review } from './review.ts';
import { queryFlagIn, readSelection, type Reference, type Selection } from './selection.ts';

/** An action together with what it acts on. */
export type Work =
  | { readonly action: 'get' | 'delete'; readonly selection: Selection }
  | { readonly action: 'create' | 'apply' | 'replace'; readonly documents: readonly Document[] }
  | {
      readonly action: 'patch';
      readonly documents: readonly Document[];
      readonly strategy: 'strategic' | 'merge' | undefined;
    }
  | {
      readonly action: 'jsonPatch';
      readonly references: readonly Reference[];
      readonly operations: readonly Operation[];
    };

/** The parts of a step that say what to act on. An undefined part is pending, or was found wrong. */
interface Parts {
  readonly action: Action;
  readonly strategy: MergeStrategy | undefined;
  readonly sources: readonly YamlDocument[] | undefined;
  readonly line: CommandLine | undefined;
}

/** Decides whether the manifest or the flags name the objects, and checks the one that does. */
export function readWork(parts: Parts, review: Review): Work | undefined {
  const { action, strategy, sources, line } = parts;
  if (sources === undefined) return undefined;
  if (sources.length === 0) return fromFlags(parts, review);
  if (action === 'patch' && strategy === 'json') return jsonPatch(sources, line, review);
  if (action === 'patch' && isBarePatch(sources, line)) return barePatch(parts, review);

  const documents = documentsOf(sources, action, review);
  if (documents === undefined || line === undefined) return undefined;
  const [word] = line.words;
  const rival = word === undefined ? queryFlagIn(line.flags) : `'${word.text}'`;
  if (rival !== undefined) {
    const path: FieldPath = word === undefined ? ['flags'] : ['flags', word.index];
    const reason = `${rival} cannot be combined with a manifest that names its own objects`;
    return review.refuse(path, new BelayError('InvalidFlag', reason, { remedy: 'Remove one of them.' }));
  }
  if (action === 'get' || action === 'delete')
    return { action, selection: { by: 'name', references: documents } };
  if (action !== 'patch') return { action, documents };
  return { action, documents, strategy: strategy === 'json' ? undefined : strategy };
}

function fromFlags({ action, line }: Parts, review: Review): Work | undefined {
  const refuse = (reason: string): undefined =>
    review.refuse(['manifest'], new BelayError('InvalidManifest', reason));
  if (action !== 'get' && action !== 'delete') return refuse(`a manifest must be specified for ${action}`);
  if (line === undefined) return undefined;
  if (line.words.length === 0 && Object.keys(line.flags).length === 0)
    return refuse('Must provide at least one of flags or manifest.');
  const selection = readSelection(line, action, review);
  return selection && { action, selection };
}

/** A patch without a kind leaves it to the flags to name the object. */
function isBarePatch(sources: readonly YamlDocument[], line: CommandLine | undefined): boolean {
  return line?.words.length !== 0 && sources.every(({ value }) => !valueAt(value, 'kind'));
}

function barePatch({ sources = [], strategy, line }: Parts, review: Review): Work | undefined {
  const body = onlyDocument(sources, review)?.value;
  if (body === undefined) return undefined;
  if (!isJsonObject(body)) {
    const remedy = 'For a list of operations, set mergeStrategy to json.';
    return review.refuse(
      ['manifest'],
      new BelayError('InvalidManifest', 'a patch must be a map', { remedy }),
    );
  }
  const documents = namedIn(line, review)?.map((reference) => ({ ...reference, body }));
  return documents && { action: 'patch', documents, strategy: strategy === 'json' ? undefined : strategy };
}

function jsonPatch(
  sources: readonly YamlDocument[],
  line: CommandLine | undefined,
  review: Review,
): Work | undefined {
  const source = onlyDocument(sources, review);
  const operations = source && review.attempt(['manifest'], () => readOperations(source));
  const references = namedIn(line, review);
  return operations && references && { action: 'jsonPatch', references, operations };
}

function namedIn(line: CommandLine | undefined, review: Review): readonly Reference[] | undefined {
  const selection = line && readSelection(line, 'patch', review);
  return selection?.by === 'name' ? selection.references : undefined;
}

function onlyDocument([first, second]: readonly YamlDocument[], review: Review): YamlDocument | undefined {
  if (second === undefined) return first;
  return review.refuse(
    ['manifest'],
    new BelayError('InvalidManifest', 'a patch for objects named in flags must be one document', {
      position: second.positionOf([]),
      remedy: 'Join them, or use one step for each.',
    }),
  );
}
