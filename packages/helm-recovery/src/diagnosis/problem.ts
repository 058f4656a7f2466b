/** Something that is wrong, and the command that deals with it. */
export interface ReleaseProblem {
  readonly reason: string;
  readonly remedy: string;
}
