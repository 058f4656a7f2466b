import {
  BelayError,
  describeProblem,
  errorAt,
  isError,
  metadataOf,
  objectAt,
  stringifyJson,
  textAt,
  warningAt,
  type JsonObject,
  type Problem,
} from '@belay/core';
import { createWorkflow, getSource, type RequestContext } from '@belay/server/operations';
import { argo, instanceLabel, readWorkflow, submitted, withOptions } from '@belay/workflow';
import type { ExitStatus } from '../exit-status.ts';
import type { Terminal } from '../terminal.ts';
import { inFileOrder, InvalidFiles, showDiagnostics } from '../workflows/diagnostic.ts';
import { isForeign, readManifests, type Manifest, type ManifestFile } from '../workflows/files.ts';
import { parametersOf, type ParameterOptions } from '../workflows/parameters.ts';
import { unusedParameters, withOverrides, type Overrides } from '../workflows/submission.ts';
import { applyAndReport } from './batch.ts';
import { contextFor, inSession, type SessionOptions, type StoredWorkflow } from './session.ts';
import { nameOf } from './state.ts';
import type { WaitingOptions } from './wait.ts';

export interface SubmitCommandOptions extends SessionOptions, WaitingOptions, ParameterOptions {
  readonly from?: string | undefined;
  readonly entrypoint?: string | undefined;
  readonly name?: string | undefined;
  readonly generateName?: string | undefined;
  readonly labels?: readonly string[] | undefined;
  readonly serviceaccount?: string | undefined;
  readonly priority?: number | undefined;
  readonly scheduledTime?: string | undefined;
  readonly dryRun?: boolean | undefined;
  readonly serverDryRun?: boolean | undefined;
  readonly strict: boolean;
}

/** A Workflow with the command line's changes, and what is wrong with it. */
interface Submission extends StoredWorkflow {
  readonly problems: readonly Problem[];
}

type Request = SubmitCommandOptions & Overrides;

/** Every workflow is checked before the first is created. */
export async function submit(
  paths: string[],
  options: SubmitCommandOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  if (paths.length > 0 === (options.from !== undefined))
    throw new BelayError('Usage', 'give either files or --from');
  const request = {
    ...options,
    entrypoint: options.entrypoint,
    parameters: await parametersOf(options),
  };
  const files = await Promise.all(paths.map(readManifests));
  if (options.name !== undefined && files.flatMap((file) => file.manifests).length > 1)
    throw new BelayError('Usage', '--name can name only one workflow', { remedy: 'Use --generate-name.' });

  return inSession(options, async (session) => {
    const submissions =
      options.from === undefined
        ? await fromFiles(session, files, request, terminal)
        : [await fromCluster(session, options.from, request, terminal)];
    const changes = submissions.map((submission) => ({
      name: nameOf(submission.object),
      apply: async () => (options.dryRun ? submission : create(submission, options.serverDryRun)),
    }));
    const done = options.dryRun || options.serverDryRun ? 'can be submitted (dry run)' : 'submitted';
    return applyAndReport({ changes, done }, options, terminal);
  });
}

async function fromFiles(
  session: RequestContext,
  files: readonly ManifestFile[],
  request: Request,
  terminal: Terminal,
): Promise<Submission[]> {
  const submissions: Submission[] = [];
  const found = files.map((file) => file.diagnostics);
  for (const manifest of files.flatMap((file) => file.manifests)) {
    const refusal = refusalOf(manifest);
    const submission = refusal ? undefined : await prepare(session, manifest.value, request, terminal);
    if (submission) submissions.push(submission);
    found.push(inFileOrder((refusal ?? submission?.problems ?? []).map(manifest.locate)));
  }
  const diagnostics = found.flat();
  showDiagnostics(diagnostics, terminal);
  if (diagnostics.some(isError)) throw new InvalidFiles(diagnostics);
  return submissions;
}

function refusalOf(manifest: Manifest): Problem[] | undefined {
  const kind = textAt(manifest.value, 'kind') ?? '';
  const isSource = /^((Cluster)?WorkflowTemplate|CronWorkflow)$/.test(kind);
  if (!isSource && !isForeign(manifest)) return undefined;
  const then = isSource ? `, then use --from ${kind.toLowerCase()}/${nameOf(manifest.value)}` : '';
  return [errorAt(['kind'], `belay submit takes only Workflows. Apply this ${kind} with kubectl${then}.`)];
}

async function fromCluster(
  session: RequestContext,
  from: string,
  request: Request,
  terminal: Terminal,
): Promise<Submission> {
  const [, kind, name] = /^([^/.]+)(?:\.argoproj\.io)?\/([^/]+)$/.exec(from) ?? [];
  if (kind === undefined || name === undefined)
    throw new BelayError('Usage', `--from ${from} is not KIND/NAME`, {
      remedy: 'Write workflowtemplate/NAME, clusterworkflowtemplate/NAME or cronwf/NAME.',
    });
  const source = await getSource(session, kind, name);
  const time = request.scheduledTime === undefined ? Date.now() : Date.parse(request.scheduledTime);
  const submission = await prepare(session, submitted(source, time), request, terminal);
  const errors = submission.problems.filter(isError).map((problem) => describeProblem(problem));
  if (errors.length > 0) throw new BelayError('InvalidWorkflow', errors.join('; '), { object: from });
  for (const problem of submission.problems) terminal.warning(describeProblem(problem));
  return submission;
}

async function prepare(
  session: RequestContext,
  written: JsonObject,
  request: Request,
  terminal: Terminal,
): Promise<Submission> {
  const { name, generateName, priority, scheduledTime, strict } = request;
  const own = metadataOf(written).namespace;
  const namespace = request.namespace ?? (own || session.namespace);
  const edited = withOptions(withOverrides(written, request), {
    name,
    generateName,
    priority,
    serviceAccount: request.serviceaccount,
    labels: request.labels?.join(','),
    annotations: scheduledTime && `${argo}/scheduled-time=${scheduledTime}`,
  });
  const context = { ...contextFor(session, edited), namespace };
  const metadata = {
    ...objectAt(edited, 'metadata'),
    ...(generateName !== undefined && { name }),
    namespace,
    labels: { ...objectAt(edited, 'metadata', 'labels'), [instanceLabel]: context.settings.instanceId },
  };
  const object = { ...edited, metadata };

  const { validators, templatesIn } = session.validation;
  const find = templatesIn(session.client, namespace, { signal: session.signal });
  const { workflow, problems } = await readWorkflow(object, { strict, aboutToRun: true, validators, find });
  const declaring = workflow?.spec.workflowTemplateRef ? {} : written;
  if (workflow !== undefined)
    for (const warning of unusedParameters(declaring, stringifyJson(workflow), request))
      terminal.warning(warning);
  const moved =
    own && own !== namespace ? [warningAt(['metadata', 'namespace'], `is replaced by -n ${namespace}.`)] : [];
  // A copy of a finished workflow would be stored as finished, and a wait would report a run that never was.
  const stale = textAt(written, 'status', 'phase')
    ? [errorAt(['status'], 'is that of an earlier run. Remove it, and the metadata that the cluster added.')]
    : [];
  return { context, object, problems: [...problems, ...moved, ...stale] };
}

async function create(
  { context, object }: Submission,
  isDryRun: boolean | undefined,
): Promise<StoredWorkflow> {
  const created = await createWorkflow(context, object, isDryRun).catch((thrown: unknown) => {
    const { code, reason } = BelayError.from(thrown);
    if (isDryRun || (code !== 'Unreachable' && code !== 'Interrupted')) throw thrown;
    throw new BelayError(code === 'Interrupted' ? code : 'OutcomeUnknown', reason, {
      remedy: 'It may have been created: look with belay list before you submit it again.',
    });
  });
  return { context: { ...context, name: nameOf(created) }, object: created };
}
