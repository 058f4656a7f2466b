// Writes rotated certificates back to the files that a plan takes its values from.
import { dirname, relative, resolve } from 'node:path';
import { parseValuePath, type HelmCluster, type ValueOverrides } from '@belay/helm-recovery';
import type { ReadyComponent } from '@belay/plan-components';
import { textsFor } from '../delivery/release-values.ts';
import { checkWritable, readSource, realPathOf, replaceFile } from '../files/atomic-file.ts';
import { withTexts } from '../files/yaml-edit.ts';
import { componentsIn, readyComponents, type ComponentOptions } from '../inventory/components.ts';
import type { Place } from '../inventory/locations.ts';
import { homesIn } from '../inventory/snapshot.ts';
import { JournalFile, newId } from '../rotation/journal.ts';
import type { Phase } from '../rotation/phase.ts';
import type { PkiPlan } from '../schema/schema.ts';
import { cannotWriteBack, valueEdits, type ComponentValues, type ValueEdit } from './edits.ts';
import { sourcesOf } from './sources.ts';

/** It holds no material. */
export interface WrittenFile {
  /** Relative to the plan. */
  readonly file: string;
  readonly values: readonly { readonly component: string; readonly path: string }[];
}

export interface ValuesContext {
  readonly plan: PkiPlan;
  readonly planFile: string;
  readonly ready: readonly ReadyComponent[];
}

/** The edits that bring a plan's values up to date. Preparing them writes nothing. */
export class ValuesUpdate {
  readonly files: readonly WrittenFile[];
  readonly #planFile: string;
  /** By real path. */
  readonly #contents: ReadonlyMap<string, string>;

  /** With what earlier rotations have put in the releases, and what `phases` put there. */
  static async prepare(context: ValuesContext, phases: readonly Phase[]): Promise<ValuesUpdate> {
    const { plan, planFile, ready } = context;
    const folder = dirname(resolve(planFile));
    const all: ComponentValues[] = [];
    for (const component of plan.components) {
      const { id } = component;
      const item = ready.find((found) => found.component.id === id);
      const texts: ValueOverrides = new Map([...(item?.kept ?? []), ...textsFor(id, phases)]);
      const given = item?.written.givesValues ? await item.written.givenValues() : {};
      all.push({ id, texts, given, sources: await sourcesOf(component, planFile) });
    }
    const pathsOf = (places: readonly (Place | undefined)[]): string[] =>
      places.flatMap((place) => (place && 'file' in place ? realPathOf(resolve(folder, place.file)) : []));
    const rotated = pathsOf(phases.flatMap(({ deliveries }) => deliveries.map(({ place }) => place)));
    const listed = pathsOf([
      ...homesIn(plan).flatMap(({ certificate, key }) => [certificate, key]),
      ...plan.authorities.flatMap(({ certFile, keyFile }) => [{ file: certFile }, { file: keyFile }]),
    ]);
    const edits = valueEdits(all).filter(({ source }) => !rotated.includes(source.file));
    const clash = edits.find(({ source }) => listed.includes(source.file));
    if (clash !== undefined)
      throw cannotWriteBack(
        clash,
        `it comes from ${clash.source.name}, which only a rotation writes`,
        'Bring that file from where it was rotated.',
      );

    const contents = new Map<string, string>();
    const files: WrittenFile[] = [];
    for (const path of new Set(edits.map(({ source }) => source.file))) {
      const own = edits.filter(({ source }) => source.file === path);
      const file = relative(realPathOf(folder), path);
      await checkWritable(path);
      contents.set(path, edited(await readSource(path), own, file));
      files.push({ file, values: own.map((edit) => ({ component: edit.component, path: edit.path })) });
    }
    return new ValuesUpdate(planFile, files, contents);
  }

  private constructor(
    planFile: string,
    files: readonly WrittenFile[],
    contents: ReadonlyMap<string, string>,
  ) {
    this.#planFile = planFile;
    this.files = files;
    this.#contents = contents;
  }

  /** Each file keeps its mode, and its old content goes to the backups of the rotation `id`. */
  async write(id: string): Promise<void> {
    const journalFile = new JournalFile(this.#planFile);
    const folder = realPathOf(dirname(resolve(this.#planFile)));
    for (const [path, content] of this.#contents) {
      await journalFile.makeFolder();
      const backup = journalFile.backupOf(relative(folder, path), { id });
      await replaceFile(path, content, { secret: false, backup });
    }
  }
}

function edited(source: string, edits: readonly ValueEdit[], file: string): string {
  const whole = edits.find((edit) => edit.source.kind === 'text');
  const texts = edits.flatMap(({ source: target, path, text }) =>
    target.kind === 'yaml' ? { path: [...target.root, ...(parseValuePath(path) ?? [])], text } : [],
  );
  return whole ? whole.text : withTexts(source, texts, file);
}

export function describeWritten({ file, values }: WrittenFile): string {
  return `${[...new Set(values.map(({ path }) => path))].join(', ')} to ${file}`;
}

export interface WriteValuesOptions extends ComponentOptions {
  readonly dryRun?: boolean | undefined;
}

/** Writes back what rotations have already put in the plan's releases. It changes nothing in the cluster. */
export async function writeValues(
  cluster: HelmCluster,
  plan: PkiPlan,
  options: WriteValuesOptions,
): Promise<readonly WrittenFile[]> {
  const ready = await readyComponents(cluster, plan, componentsIn(plan), options);
  const update = await ValuesUpdate.prepare({ plan, ready, planFile: options.planFile }, []);
  if (!options.dryRun) await update.write(newId(Date.now()));
  return update.files;
}
