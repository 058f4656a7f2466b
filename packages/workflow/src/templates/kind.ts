import type { FieldPath } from '@belay/core';
import type * as z from 'zod/mini';
import type { Field } from '../check/field.ts';
import type { Fill } from '../spec/fill.ts';
import type { Artifact, Template } from '../spec/schema.ts';
import type { StepNodeType } from '../status/types.ts';
import type { StepField } from './schemas.ts';

export type TemplateWith<Key extends StepField> = Template & { [F in Key]: NonNullable<Template[F]> };

export interface StepInputs {
  readonly fill: Fill;
  /** The template's input artifacts. */
  readonly artifacts?: readonly Artifact[] | undefined;
  /** Gives a key-only artifact its store. */
  readonly locate: (artifact: Artifact) => Artifact;
  /** Whether anything uses the step's `outputs.result`. */
  readonly resultIsUsed?: boolean;
}

/** All that validation and the engine know about one kind of step. `T` is its template, and `S` its step. */
export interface TemplateKind<T extends Template, S extends { readonly kind: string }> {
  /** The name for messages. */
  readonly label: string;
  /** Argo's clients know no other types. A new kind is a `Plugin`. */
  readonly nodeType: StepNodeType;
  /** Whether it has an `outputs.result`. Such a step also reports its own exit code, if it has one. */
  readonly hasResult: boolean;
  /** The fields of `valueFrom` that its output parameters may use. */
  readonly outputSources: readonly string[];
  /** The output parameters that it gives whether or not its template declares them. */
  readonly builtInOutputs?: readonly string[];
  /** An executor pod reads its step with this. A container step never goes to an executor. */
  readonly stepSchema: S['kind'] extends 'container' ? undefined : z.ZodMiniType<S>;
  /** Checks what the schema cannot. `field` is the template itself. */
  check(field: Field, template: T): void;
  /** What the runtime is asked to do, with its tags filled. */
  stepOf(template: T, inputs: StepInputs): S;
  /** For a kind that the runtime validates too: the step as it is written, and the template's path for each of its fields. */
  draftOf?(template: T): { readonly step: S; readonly locate: (field: FieldPath) => FieldPath } | undefined;
}
