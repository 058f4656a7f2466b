import type { Component } from '@belay/runner/helm';

export interface PlanComponent extends Component {
  /** Unique in the plan: its name, or `NAMESPACE/NAME` where two share a name. References are resolved to this. */
  readonly id: string;
  /** The components that must be done first, whether written or implied. */
  readonly needs: readonly string[];
  /** Its index in the file's `components`. */
  readonly index: number;
}
