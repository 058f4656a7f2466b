// Decides which file each rotated value is written back to. Pure.
import type { BelayError, JsonObject } from '@belay/core';
import { valueIn, type ValueOverrides } from '@belay/helm-recovery';
import { refusal } from '../errors.ts';
import { isEncrypted, setsValue, type ValuesSource } from './sources.ts';

export interface ComponentValues {
  readonly id: string;
  readonly sources: readonly ValuesSource[];
  /** The values that the sources give now, as Helm merges them. */
  readonly given: JsonObject;
  /** The values that they should give. */
  readonly texts: ValueOverrides;
}

export interface ValueEdit {
  readonly component: string;
  readonly source: Extract<ValuesSource, { file: string }>;
  readonly path: string;
  readonly text: string;
}

/** Throws for a value that cannot be written, or only by changing another component's. */
export function valueEdits(all: readonly ComponentValues[]): ValueEdit[] {
  // A component that gives no values keeps those of its release, so it has nothing stale.
  return all
    .filter(({ sources }) => sources.length > 0)
    .flatMap((component) =>
      [...component.texts]
        .filter(([path, text]) => valueIn(component.given, path) !== text)
        .map(([path, text]) => {
          const edit = { component: component.id, source: destinationOf(component, path, all), path, text };
          for (const other of all) expectUnaffected(other, edit);
          return edit;
        }),
    );
}

function destinationOf(
  component: ComponentValues,
  path: string,
  all: readonly ComponentValues[],
): ValueEdit['source'] {
  const { id, sources, given, texts } = component;
  const isGiven = valueIn(given, path) !== undefined;
  const source = sources.findLast((found) => setsValue(found, path) ?? isGiven);
  const refuse = (reason: string, remedy: string): BelayError =>
    cannotWriteBack({ component: id, path }, reason, remedy);
  const elsewhere = 'Move it to a plain values file, or go without writing values.';
  if (source && isEncrypted(source)) throw refuse(`${source.name} is encrypted by sops`, elsewhere);
  if (source && 'file' in source) return source;
  if (source)
    throw refuse(`it ${setsValue(source, path) ? 'comes' : 'may come'} from ${source.name}`, elsewhere);

  const own = sources
    .filter((found) => found.kind === 'yaml')
    .filter(
      (found) =>
        !isEncrypted(found) &&
        !all.some((other) => other !== component && other.sources.some((used) => isShared(used, found))),
    );
  const target =
    own.findLast((found) => [...texts.keys()].some((other) => setsValue(found, other))) ?? own.at(-1);
  if (target !== undefined) return target;
  throw refuse('the component has no plain values file of its own', "Add one to its 'valuesFiles'.");
}

function expectUnaffected({ id, sources, texts, given }: ComponentValues, edit: ValueEdit): void {
  sources.forEach((source, index) => {
    const path = source.kind === 'text' ? source.path : edit.path;
    const isOverridden = sources.slice(index + 1).some((later) => setsValue(later, path));
    const wanted = texts.get(path) ?? valueIn(given, path);
    if (!isShared(source, edit.source) || isOverridden || wanted === edit.text) return;
    const reason = `${source.name} also gives the value ${path} of ${id}, which is not to be the same`;
    throw cannotWriteBack(edit, reason, 'Give each a file of its own.');
  });
}

function isShared(a: ValuesSource, b: ValueEdit['source']): boolean {
  const idOf = (source: ValueEdit['source']): string =>
    `${source.file} ${source.kind === 'yaml' ? source.root.join() : ''}`;
  return 'file' in a && idOf(a) === idOf(b);
}

export function cannotWriteBack(
  { component, path }: Pick<ValueEdit, 'component' | 'path'>,
  reason: string,
  remedy: string,
): BelayError {
  return refusal(`value ${path} of ${component}`, `it cannot be written back, since ${reason}`, remedy);
}
