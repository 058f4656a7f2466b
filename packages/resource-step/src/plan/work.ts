import { BelayError, isJsonObject, valueAt, type ErrorDetails, type YamlDocument } from '@belay/core';
import { readOperations, type Operation } from '../merge/json-patch.ts';
import type { Action, MergeStrategy } from '../step.ts';
import type { CommandLine } from './flags.ts';
import { documentsOf, type Document } from './manifest.ts';
import type { Validation } from './validation.ts';
import { queryFlagIn, readSelection, type Reference, type Selection } from './selection.ts';

/** An action together with what it acts on. */
export type PlannedWork =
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
export function readWork(parts: Parts, check: Validation): PlannedWork | undefined {
  const { action, strategy, sources, line } = parts;
  if (sources === undefined) return undefined;
  if (sources.length === 0) return fromFlags(parts, check);
  if (action === 'patch' && strategy === 'json') return jsonPatch(sources, line, check);
  if (action === 'patch' && isBarePatch(sources, line)) return barePatch(parts, check);

  const documents = documentsOf(sources, action, check);
  if (documents === undefined || line === undefined) return undefined;
  const [word] = line.words;
  const extraTarget = word === undefined ? queryFlagIn(line.flags) : `'${word.text}'`;
  if (extraTarget !== undefined) {
    const path = word === undefined ? ['flags'] : ['flags', word.index];
    const reason = `${extraTarget} cannot be combined with a manifest that names its own objects`;
    return check.refuse(path, new BelayError('InvalidFlag', reason, { remedy: 'Remove one of them.' }));
  }
  if (action === 'get' || action === 'delete')
    return { action, selection: { by: 'name', references: documents } };
  if (action !== 'patch') return { action, documents };
  return { action, documents, strategy: strategy === 'json' ? undefined : strategy };
}

function fromFlags({ action, line }: Parts, check: Validation): PlannedWork | undefined {
  if (action !== 'get' && action !== 'delete')
    return refuseManifest(check, `a manifest must be specified for ${action}`);
  if (line === undefined) return undefined;
  if (line.words.length === 0 && Object.keys(line.flags).length === 0)
    return refuseManifest(check, 'Must provide at least one of flags or manifest.');
  const selection = readSelection(line, action, check);
  return selection && { action, selection };
}

/** A patch without a kind leaves it to the flags to name the object. */
function isBarePatch(sources: readonly YamlDocument[], line: CommandLine | undefined): boolean {
  return line?.words.length !== 0 && sources.every(({ value }) => !valueAt(value, 'kind'));
}

function barePatch({ sources = [], strategy, line }: Parts, check: Validation): PlannedWork | undefined {
  const body = onlyDocument(sources, check)?.value;
  if (body === undefined) return undefined;
  if (!isJsonObject(body)) {
    return refuseManifest(check, 'a patch must be a map', {
      remedy: 'For a list of operations, set mergeStrategy to json.',
    });
  }
  const documents = namedIn(line, check)?.map((reference) => ({ ...reference, body }));
  return documents && { action: 'patch', documents, strategy: strategy === 'json' ? undefined : strategy };
}

function jsonPatch(
  sources: readonly YamlDocument[],
  line: CommandLine | undefined,
  check: Validation,
): PlannedWork | undefined {
  const source = onlyDocument(sources, check);
  const operations = source && check.attempt(['manifest'], () => readOperations(source));
  const references = namedIn(line, check);
  return operations && references && { action: 'jsonPatch', references, operations };
}

function namedIn(line: CommandLine | undefined, check: Validation): readonly Reference[] | undefined {
  const selection = line && readSelection(line, 'patch', check);
  return selection?.by === 'name' ? selection.references : undefined;
}

function onlyDocument([first, second]: readonly YamlDocument[], check: Validation): YamlDocument | undefined {
  if (second === undefined) return first;
  return refuseManifest(check, 'a patch for objects named in flags must be one document', {
    position: second.positionOf([]),
    remedy: 'Join them, or use one step for each.',
  });
}

function refuseManifest(check: Validation, reason: string, details?: ErrorDetails): undefined {
  return check.refuse(['manifest'], new BelayError('InvalidManifest', reason, details));
}
