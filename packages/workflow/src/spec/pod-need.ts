// Why a resource step cannot be carried out without a pod.
import { entriesOf, isJsonObject, listAt, type JsonObject } from '@belay/core';
import type { Template } from './schema.ts';

/** These say where and how a pod runs, and have no bearing on what its step does or may do. */
const neutralPodFields = new Set([
  'affinity',
  'enableServiceLinks',
  'imagePullSecrets',
  'nodeName',
  'nodeSelector',
  'os',
  'overhead',
  'preemptionPolicy',
  'priority',
  'priorityClassName',
  'resources',
  'schedulerName',
  'securityContext',
  'shareProcessNamespace',
  'terminationGracePeriodSeconds',
  'tolerations',
  'topologySpreadConstraints',
  'hostUsers',
  'runtimeClassName',
]);
const neutralContainerFields = new Set([
  'name',
  'imagePullPolicy',
  'resizePolicy',
  'resources',
  'securityContext',
  'terminationMessagePolicy',
]);
/** The containers that a patch written for Argo may name without adding one. */
const ownContainers = { containers: ['main', 'wait'], initContainers: ['init'] };

interface PodParts {
  readonly patches: readonly JsonObject[];
  readonly artifacts: readonly unknown[];
  readonly uploads: readonly unknown[];
  readonly spec: JsonObject;
}

/** It completes "runs in a pod, because". Undefined if nothing in the workflow asks for one. */
export function podNeedOf(
  template: Template,
  { patches, artifacts, uploads, spec }: PodParts,
): string | undefined {
  const [patched] = patches.flatMap(significantFields);
  if (patched !== undefined) return `a podSpecPatch sets ${patched}`;
  if (artifacts.length > 0) return 'it has an input artifact';
  if (uploads.length > 0) return 'its log is archived';
  if (spec.automountServiceAccountToken === false) return 'automountServiceAccountToken is false';
  if (!templateNeeds.has(template)) templateNeeds.set(template, needOfTemplate(template));
  return templateNeeds.get(template);
}

function significantFields(patch: JsonObject): string[] {
  return entriesOf(patch).flatMap(([field]) => {
    if (field !== 'containers' && field !== 'initContainers') return neutralPodFields.has(field) ? [] : field;
    return listAt(patch, field).flatMap((container) =>
      isJsonObject(container) && ownContainers[field].some((name) => name === container.name)
        ? Object.keys(container).flatMap((key) => (neutralContainerFields.has(key) ? [] : `${field}.${key}`))
        : field,
    );
  });
}

const templateNeeds = new WeakMap<Template, string | undefined>();

function needOfTemplate(template: Template): string | undefined {
  const { resource, inputs, outputs } = template;
  const list = (['volumes', 'sidecars', 'initContainers'] as const).find((field) => template[field]?.length);
  if (list !== undefined) return `it has ${list}`;
  if (/\{\{(\s*|=[^}]*\b)pod\.name\b/.test(JSON.stringify([resource, inputs, outputs])))
    return 'it uses {{pod.name}}';
  const flag = resource?.flags?.find((each) => /^--(kubeconfig|context)(=|$)/.test(each));
  return flag && `it has the flag ${flag.split('=')[0]}`;
}
