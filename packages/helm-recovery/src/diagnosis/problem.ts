/** Something that is wrong with a release, and the command that deals with it. */
export interface ReleaseProblem {
  readonly reason: string;
  readonly remedy: string;
}

/** The problem as one message. */
export function withRemedy({ reason, remedy }: ReleaseProblem): string {
  return `${reason}. ${remedy}`;
}
