import type { JsonObject } from '@belay/core';
import type { ReleaseId } from '@belay/helm-recovery';
import type { PlanComponent } from '@belay/plan-components';

/** Where a component's chart may come from. */
export interface ChartSource extends Pick<PlanComponent, 'chart' | 'repo' | 'version'> {
  /** `local`: `chart` is an absolute path. `copy`: the same, and the plan gets a copy of it. */
  readonly kind: 'remote' | 'local' | 'copy';
  /** What the plan's reader should know of it. */
  readonly comment?: string | undefined;
}

/** A component as its source describes it, before it has been compared with the cluster. */
export interface ComponentDraft extends ReleaseId {
  /** Undefined if the source does not say. The deployed release's chart is then looked for. */
  readonly source: ChartSource | undefined;
  /** Undefined if it gives none. They may be secret. */
  readonly values: JsonObject | undefined;
  /** The `--set` flags by which the source gives integers among those values. */
  readonly integerFlags?: readonly string[] | undefined;
  readonly settings: Pick<
    PlanComponent,
    'createNamespace' | 'helmArgs' | 'timeout' | 'wait' | 'crds' | 'labels'
  >;
  /** Undefined: the one above it. */
  readonly needs?: readonly ReleaseId[] | undefined;
  /** What a person has to do before the component can be used. Each is a sentence. */
  readonly todo: readonly string[];
}

export interface PlanDraft {
  /** Such as `helmfile.yaml`. */
  readonly origin: string;
  readonly components: readonly ComponentDraft[];
  /** Whether the components are the deployed releases, so that any difference from those is a fault of the plan. */
  readonly isDeployed: boolean;
  /** The context that the source is bound to. */
  readonly context?: string | undefined;
  readonly warnings: readonly string[];
}

export function keyOf({ namespace, name }: ReleaseId): string {
  return `${namespace}/${name}`;
}
