import {
  BelayError,
  isJsonObject,
  listAt,
  metadataOf,
  objectAt,
  overlay,
  parseYaml,
  textAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import type { StepRepository } from '../artifacts/repository.ts';
import { uploadsOf, type Upload } from '../artifacts/uploads.ts';
import { fillKeys, fillMap, type Fill } from './fill.ts';
import { podNeedOf } from './pod-need.ts';
import { templatePodFields, workflowPodFields } from './pod-schema.ts';
import type { Artifact, Template, WorkflowSpec } from './schema.ts';
import { annotationIn, readCount, unpackRatioAnnotation } from './settings.ts';
import { givenFields } from './unsupported-fields.ts';

/** All of a step's pod but its main container. A built-in step has this too, in case it runs in an executor pod. */
export interface PodRequest {
  readonly name: string;
  readonly labels: JsonObject;
  readonly annotations: JsonObject;
  /** The fields of the pod's spec that are not about containers or volumes. */
  readonly spec: JsonObject;
  readonly initContainers: readonly JsonObject[];
  readonly sidecars: readonly JsonObject[];
  /** The volumes that it may mount, the template's own first. */
  readonly volumes: readonly JsonObject[];
  /** The workflow's `podSpecPatch`, then the template's. */
  readonly patches: readonly JsonObject[];
  /** The input artifacts that must be at their paths before the step starts. */
  readonly artifacts: readonly Artifact[];
  /** How many times its own size an input archive may unpack to, if the template says. */
  readonly unpackRatio?: number | undefined;
  /** The output artifacts and logs to store. */
  readonly uploads: readonly Upload[];
  readonly executorAccount: string | undefined;
  /** Why a built-in step must run in an executor pod, if it must. */
  readonly requiredBecause: string | undefined;
}

export function hasContainer({ container, script, containerSet }: Template): boolean {
  return (container ?? script ?? containerSet) !== undefined;
}

/** The fields that are set and that mean something only to a pod. */
export function podFieldsIn(owner: WorkflowSpec | Template): string[] {
  const known = 'name' in owner ? templatePodFields : workflowPodFields;
  const given = givenFields(owner).filter((field) => Object.hasOwn(known, field));
  return 'name' in owner && !describesPod(owner) ? given.filter((field) => field !== 'metadata') : given;
}

/** A template's `metadata` may hold nothing but Belay's own annotations, which need no pod. */
function describesPod({ metadata }: Template): boolean {
  const keys = Object.keys(metadata?.annotations ?? {});
  return Object.keys(metadata?.labels ?? {}).length > 0 || keys.some((key) => !key.startsWith('belay/'));
}

interface PodInputs {
  readonly workflow: WorkflowSpec;
  /** The enclosing steps or DAG template, whose placement its steps inherit. */
  readonly parent: Template | undefined;
  readonly name: string;
  readonly fill: Fill;
  /** For `spec.volumes`, which may also name the steps or tasks beside this one. */
  readonly fillShared: Fill;
  /** The template's input artifacts. */
  readonly artifacts: readonly Artifact[];
  readonly repository: StepRepository;
  /** Volumes of `volumeClaimTemplates`. */
  readonly claims: readonly JsonObject[];
  /** Kubernetes nodes that the pod must not run on. */
  readonly avoidNodes: readonly string[];
}

export function claimName(workflow = '', template = ''): string {
  return `${workflow}-${template}`;
}

/** A volume for each of `volumeClaimTemplates`. */
export function claimVolumes(workflow: string | undefined, spec: WorkflowSpec, fill: Fill): JsonObject[] {
  return (spec.volumeClaimTemplates ?? []).map((template) => {
    const name = fill(metadataOf(template).name ?? '');
    return { name, persistentVolumeClaim: { claimName: claimName(workflow, name) } };
  });
}

export function podRequestOf(template: Template, inputs: PodInputs): PodRequest {
  const { workflow, parent, name, fill, claims, repository } = inputs;
  const artifacts = inputs.artifacts
    .filter((input) => input.path && input.name !== template.resource?.manifestFrom?.artifact.name)
    .map((input) => repository.locate(input));
  const uploads = stepUploads(template, repository, fill);
  const unpackRatio = annotationIn(template, unpackRatioAnnotation);
  const first = (field: keyof Template & keyof WorkflowSpec, between?: Template): Json | undefined =>
    [template[field], between?.[field], workflow[field]].find(
      (value) => value !== undefined && givenFields({ value }).length > 0,
    );
  const { activeDeadlineSeconds: seconds, initContainers = [], sidecars = [] } = template;
  const hostAliases = [...(workflow.hostAliases ?? []), ...(template.hostAliases ?? [])];
  const executorAccount = textAt(first('executor'), 'serviceAccountName');
  const nodeSelector = objectAt(first('nodeSelector', parent));
  const spec = {
    // In Argo it is the executor that carries out a resource step.
    serviceAccountName: (!hasContainer(template) && executorAccount) || first('serviceAccountName'),
    automountServiceAccountToken: first('automountServiceAccountToken'),
    nodeSelector: nodeSelector && fillKeys(nodeSelector, fill),
    affinity: avoidingNodes(first('affinity', parent), inputs.avoidNodes),
    tolerations: first('tolerations', parent),
    schedulerName: first('schedulerName'),
    securityContext: first('securityContext'),
    resources: first('podResources'),
    resourceClaims: first('resourceClaims'),
    priority: template.priority ?? workflow.podPriority,
    priorityClassName: template.priorityClassName || workflow.podPriorityClassName,
    hostAliases: hostAliases.length > 0 ? hostAliases : undefined,
    hostNetwork: workflow.hostNetwork,
    dnsPolicy: workflow.dnsPolicy,
    dnsConfig: workflow.dnsConfig,
    imagePullSecrets: workflow.imagePullSecrets,
    activeDeadlineSeconds: (seconds && hasContainer(template) && readCount(fill(seconds))) || undefined,
  };
  const patches = [workflow.podSpecPatch, template.podSpecPatch].flatMap((patch) =>
    patch ? fill(patch) : [],
  );
  const parsed = patches.map(readPodSpecPatch);
  const metadata = (part: 'labels' | 'annotations'): JsonObject =>
    fillKeys(fillMap({ ...workflow.podMetadata?.[part], ...template.metadata?.[part] }, fill), fill);
  return {
    name,
    labels: metadata('labels'),
    annotations: metadata('annotations'),
    spec: fillMap(spec, fill),
    initContainers: initContainers.map((container) => fillMap(container, fill)),
    sidecars: sidecars.map((container) => fillMap(container, fill)),
    volumes: [...volumesFor(template, patches, inputs), ...claims],
    artifacts,
    ...(unpackRatio && { unpackRatio: readCount(fill(unpackRatio)) }),
    uploads,
    patches: parsed,
    executorAccount: executorAccount ? fill(executorAccount) : undefined,
    requiredBecause: podNeedOf(template, { patches: parsed, artifacts, uploads, spec }),
  };
}

/** A resource step needs a pod to have a log, so unlike a container it may be kept out of the archive. */
function stepUploads(template: Template, repository: StepRepository, fill: Fill): Upload[] {
  const hasLog = hasContainer(template) || (!template.http && repository.asksForLogs !== false);
  const outputs = hasContainer(template) && !template.daemon ? template.outputs?.artifacts : [];
  const logs = hasLog && repository.archivesLogs ? containerNamesOf(template) : [];
  return uploadsOf(outputs ?? [], logs, repository, fill);
}

/** The containers that do a step's own work, which sidecars do not. */
export function containerNamesOf({ containerSet }: Template): string[] {
  return containerSet?.containers.map(({ name }) => name) ?? ['main'];
}

function avoidingNodes(affinity: Json | undefined, hosts: readonly string[]): Json | undefined {
  if (hosts.length === 0) return affinity;
  const required = 'requiredDuringSchedulingIgnoredDuringExecution';
  const terms = listAt(affinity, 'nodeAffinity', required, 'nodeSelectorTerms').filter(isJsonObject);
  const notThose = hosts.map((host) => ({ key: 'metadata.name', operator: 'NotIn', values: [host] }));
  const nodeSelectorTerms = (terms.length > 0 ? terms : [{}]).map((term) => ({
    ...term,
    matchFields: [...listAt(term, 'matchFields'), ...notThose],
  }));
  return overlay(objectAt(affinity) ?? {}, { nodeAffinity: { [required]: { nodeSelectorTerms } } });
}

export function readPodSpecPatch(text: string): JsonObject {
  const [document, ...more] = parseYaml(text);
  const patch = document?.value ?? {};
  if (isJsonObject(patch) && more.length === 0) return patch;
  throw new BelayError('InvalidWorkflow', 'podSpecPatch must be one map', {
    remedy: 'Write the fields of a pod spec.',
  });
}

/** A workflow's volume may hold tags that only the templates which mount it can fill. */
function volumesFor(
  template: Template,
  patches: readonly string[],
  { workflow, fill, fillShared }: PodInputs,
): JsonObject[] {
  const containers = [
    template.container,
    template.script,
    template.containerSet,
    ...(template.containerSet?.containers ?? []),
    ...(template.initContainers ?? []),
    ...(template.sidecars ?? []),
  ];
  const mounts = containers.flatMap((container) => [
    ...listAt(container, 'volumeMounts'),
    ...listAt(container, 'volumeDevices'),
  ]);
  const mounted = new Set(mounts.map((mount) => fill(textAt(mount, 'name') ?? '')));
  // A volume whose name is missing, or is not known until its tags are filled, is kept.
  const isUsed = (name: string | undefined): boolean =>
    name === undefined ||
    name.includes('{{') ||
    mounted.has(name) ||
    patches.some((patch) => patch.includes(name));
  const shared = (workflow.volumes ?? []).filter((volume) => isUsed(textAt(volume, 'name')));
  return [
    ...(template.volumes ?? []).map((volume) => fillMap(volume, fill)),
    ...shared.map((volume) => fillMap(volume, fillShared)),
  ];
}

/** Any other template with `daemon` runs to its end, as if it had none. */
export function isDaemon(template: Template): boolean {
  return template.daemon === true && hasContainer(template);
}
