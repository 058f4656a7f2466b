import type { FieldPath, Problem } from '@belay/core';
import type { WorkflowArtifactGC } from '../artifacts/schema.ts';
import type { LookupFailure } from '../read/import-templates.ts';
import type { Parameters, Template } from '../spec/schema.ts';
import type { TemplateLibrary } from '../spec/template-library.ts';
import type { Step, StepOf } from '../templates/kinds.ts';
import type { Field } from './field.ts';
import type { OmittedInputs } from './inputs.ts';

type Validator<S> = (step: S, hasTags: (text: string) => boolean) => Promise<readonly Problem[]>;

/** The checks of each kind of step that only the runtime can make. They skip texts that have tags. */
export type StepValidators = { readonly [Kind in Step['kind']]?: Validator<StepOf<Kind>> };

export interface CheckOptions {
  readonly validators: StepValidators;
  /** Whether parameters and templates must be there by now. A linter cannot know what will be passed later. */
  readonly aboutToRun: boolean;
  /** A WorkflowTemplate needs no entrypoint, and may use the parameters of whichever workflow calls it. */
  readonly isTemplate?: boolean | undefined;
}

/** What every check of one workflow needs. */
export interface CheckContext extends CheckOptions {
  readonly library: TemplateLibrary;
  readonly lookupFailures: ReadonlyMap<string, LookupFailure>;
  /** The scope of the template that is being checked. */
  readonly templateScope: string;
  readonly workflowArguments: Parameters | undefined;
  readonly artifactGC: WorkflowArtifactGC | undefined;
  readonly omittedInputs: OmittedInputs;
  /** The templates that every run gets to, unless it fails first. */
  readonly alwaysRun: ReadonlySet<Template>;
  /** For each other template scope, the first place in the workflow that refers to it. */
  readonly referrers: Map<string, FieldPath>;
  /** That place for the scope that is being checked. */
  readonly referrer?: FieldPath | undefined;
  /** Inline templates that are still to be checked. */
  readonly unchecked: [Field, Template][];
}
