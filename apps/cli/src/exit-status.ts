export const exitStatus = {
  done: 0,
  /** The work failed, or a check found a problem. */
  failed: 1,
  /** Bad usage or input; nothing was changed. */
  badInput: 2,
  /** Someone else may be working on it; nothing was changed. */
  busy: 3,
} as const;

export type ExitStatus = (typeof exitStatus)[keyof typeof exitStatus];
