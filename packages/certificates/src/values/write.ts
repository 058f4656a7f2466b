// Writes rotated certificates back to the files that a plan takes its values from.
import { dirname, relative, resolve } from 'node:path';
import { parseValuePath, type HelmCluster } from '@belay/helm-recovery';
import type { ReadyComponent } from '@belay/plan-components';
import { checkWritable, readEditableText, realPathOf, replaceFile } from '../files/atomic-file.ts';
import { withTexts } from '../files/yaml-edit.ts';
import { componentsAt, prepareComponents, type ComponentOptions } from '../inventory/components.ts';
import { allLocations, filesAmong, type PemLocation } from '../inventory/locations.ts';
import { JournalFile, newRotationId } from '../phases/journal.ts';
import { valueOverridesOf } from '../phases/overrides.ts';
import { locationsOf, type RotationPhase } from '../phases/phase.ts';
import type { PkiPlan } from '../schema/schema.ts';
import { cannotWriteBack, valueEdits, type ComponentValues, type ValueEdit } from './edits.ts';
import { sourcesOf } from './sources.ts';

/** Names the values only. It holds no certificate or key. */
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

interface ValuesUpdate {
  readonly files: readonly WrittenFile[];
  /** Each file keeps its mode, and its old content goes to the backups of that rotation. */
  write(rotationId: string): Promise<void>;
}

/** The edits for what earlier rotations have put in the releases, and what `phases` put there. Writes nothing. */
export async function prepareValuesUpdate(
  { plan, planFile, ready }: ValuesContext,
  phases: readonly RotationPhase[],
): Promise<ValuesUpdate> {
  const folder = dirname(resolve(planFile));
  const components: ComponentValues[] = [];
  for (const component of plan.components) {
    const { id } = component;
    const { asWritten, rotatedValues = [] } = ready.find((found) => found.component.id === id) ?? {};
    const texts = new Map([...rotatedValues, ...valueOverridesOf(id, phases)]);
    const given = asWritten?.givesValues ? await asWritten.givenValues() : {};
    components.push({ id, texts, given, sources: await sourcesOf(component, planFile) });
  }
  const realPaths = (locations: readonly PemLocation[]): string[] =>
    filesAmong(locations).map((file) => realPathOf(resolve(folder, file)));
  const rotated = realPaths(phases.flatMap((phase) => locationsOf(phase)));
  const listed = realPaths(allLocations(plan));
  const edits = valueEdits(components).filter(({ source }) => !rotated.includes(source.file));
  const clash = edits.find(({ source }) => listed.includes(source.file));
  if (clash !== undefined) {
    const reason = `it comes from ${clash.source.name}, which only a rotation writes`;
    throw cannotWriteBack(clash, reason, 'Bring that file from where it was rotated.');
  }

  const updates: (WrittenFile & { path: string; content: string })[] = [];
  for (const path of new Set(edits.map(({ source }) => source.file))) {
    const own = edits.filter(({ source }) => source.file === path);
    const file = relative(realPathOf(folder), path);
    await checkWritable(path);
    const values = own.map((edit) => ({ component: edit.component, path: edit.path }));
    updates.push({ file, values, path, content: applyEdits(await readEditableText(path), own, file) });
  }
  const journalFile = new JournalFile(planFile);
  return {
    files: updates.map(({ file, values }) => ({ file, values })),
    async write(rotationId) {
      for (const { file, path, content } of updates) {
        await journalFile.makeFolder();
        await replaceFile(path, content, { secret: false, backup: journalFile.backupOf(file, rotationId) });
      }
    },
  };
}

function applyEdits(source: string, edits: readonly ValueEdit[], file: string): string {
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
  const ready = await prepareComponents(cluster, componentsAt(plan, allLocations(plan)), options);
  const update = await prepareValuesUpdate({ plan, ready, planFile: options.planFile }, []);
  if (!options.dryRun) await update.write(newRotationId(Date.now()));
  return update.files;
}
