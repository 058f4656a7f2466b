import { statSync } from 'node:fs';
import { readHelmCommandLine, type HelmCluster } from '@belay/helm-recovery';
import {
  draftFromFlux,
  draftFromHelmfile,
  draftFromReleases,
  expectWritable,
  initPlan,
  privateFolderOf,
  type FluxRequest,
  type InitializedComponent,
  type PlanDraft,
} from '@belay/plan-init';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { openHelmCluster, readClusterFlags } from '../helm/cluster.ts';
import { usage } from '../helm/policy.ts';
import type { CommonOptions } from '../options.ts';
import { table } from '../table.ts';
import type { Terminal } from '../terminal.ts';
import { counted, InvalidFiles, showDiagnostics } from '../workflows/diagnostic.ts';
import { filesIn, readManifests } from '../workflows/files.ts';

export interface InitOptions extends CommonOptions {
  readonly charts?: readonly string[] | undefined;
  readonly helmfile?: string | undefined;
  readonly environment?: string | undefined;
  readonly selector?: readonly string[] | undefined;
  readonly flux?: boolean | undefined;
  readonly fluxFile?: readonly string[] | undefined;
  readonly force?: boolean | undefined;
}

/** `belay plan init` */
export async function init(args: string[], options: InitOptions, terminal: Terminal): Promise<ExitStatus> {
  const line = readClusterFlags(args, Math.min(readHelmCommandLine(args).operands.length, 1));
  const [file = 'plan.yaml'] = line.operands;
  const { charts = [], force = false } = options;
  if (options.helmfile === undefined && (options.environment ?? options.selector))
    throw usage("--environment and --selector are helmfile's", 'Add --helmfile, or leave them out.');
  const notFolder = charts.find((folder) => !statSync(folder, { throwIfNoEntry: false })?.isDirectory());
  if (notFolder !== undefined)
    throw usage(`${notFolder} is not a folder`, 'Give --charts a folder that holds charts.');
  expectWritable(file, { force });

  await using cluster = await openHelmCluster(options, line);
  const draft = await draftOf(cluster, options, terminal);
  for (const warning of draft.warnings) terminal.warning(warning);
  terminal.note(`Comparing ${counted(draft.components.length, 'release')} with the cluster.`);
  const components = await initPlan(cluster, draft, { file, force, chartFolders: charts });
  for (const { namespace, name, warning } of components)
    if (warning) terminal.warning(`${namespace}/${name}: ${warning}`);

  const privateFolder = privateFolderOf(file);
  if (options.output === 'json')
    terminal.json({
      file,
      privateFolder,
      components: components.map((each) => ({ ...each, warning: undefined })),
      warnings: terminal.warnings,
    });
  else terminal.result(describe(components, file, privateFolder));
  return components.some(({ todo }) => todo.length > 0) ? exitStatus.failed : exitStatus.done;
}

async function draftOf(cluster: HelmCluster, options: InitOptions, terminal: Terminal): Promise<PlanDraft> {
  const { helmfile: file, environment, selector: selectors, fluxFile, namespace } = options;
  const { kubeconfig } = cluster.connectionFlags;
  if (file !== undefined)
    return draftFromHelmfile(cluster, { file, environment, selectors, namespace, kubeconfig });
  if (options.flux || fluxFile)
    return draftFromFlux(cluster, {
      namespace,
      files: fluxFile && (await readFluxFiles(fluxFile, terminal)),
    });
  return draftFromReleases(cluster, namespace);
}

async function readFluxFiles(paths: readonly string[], terminal: Terminal): Promise<FluxRequest['files']> {
  const files = await Promise.all((await filesIn(paths)).map(({ path }) => readManifests(path)));
  const diagnostics = files.flatMap((file) => file.diagnostics);
  showDiagnostics(diagnostics, terminal);
  if (diagnostics.length > 0) throw new InvalidFiles(diagnostics, 'InvalidManifest');
  const name = paths.map((path) => (path === '-' ? 'standard input' : path)).join(', ');
  return { name, objects: files.flatMap(({ manifests }) => manifests.map(({ value }) => value)) };
}

function describe(
  components: readonly InitializedComponent[],
  file: string,
  privateFolder: string,
): string[] {
  const rows = components.map(({ name, namespace, chart, state, todo }) => [
    name,
    namespace,
    chart,
    todo.length > 0 ? 'to do' : state,
  ]);
  const todos = components.flatMap(({ name, namespace, todo }) =>
    todo.map((text) => `${namespace}/${name}: ${text}`),
  );
  const copies = components.filter(({ isCopy }) => isCopy).map(({ name }) => name);
  return [
    ...table([['COMPONENT', 'NAMESPACE', 'CHART', 'STATE'], ...rows]),
    ...(todos.length > 0 ? ['', ...todos] : []),
    '',
    `Wrote ${file}. Its values are in ${privateFolder}, which git ignores and only you can read.`,
    ...(copies.length > 0
      ? [
          `The source of a chart is not known for ${copies.join(', ')}, so the plan has a copy. To get other versions, fill in 'chart', 'repo' and 'version'.`,
        ]
      : []),
    todos.length > 0
      ? `A component cannot be used until you have done its 'todo', and removed that from the plan.`
      : `Next: belay diff --plan ${file}`,
  ];
}
