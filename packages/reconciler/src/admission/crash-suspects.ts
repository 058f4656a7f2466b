// Which workflow makes the controller crash. Pure.

/** What a process knew just before it crashed, as the UIDs of workflows. */
export interface CrashRecord {
  /** Those that were active at an earlier crash, for which no culprit has been found. */
  readonly suspects: readonly string[];
  readonly active: readonly string[];
  /** The active ones that were using much of the processor. */
  readonly heavy: readonly string[];
}

export interface CrashBlame {
  /** These are active only one at a time, so that the next crash can tell them apart. */
  readonly suspects: Set<string>;
  /** This one has crashed the controller twice. */
  culprit: string | undefined;
}

export function blameFor({ suspects, active, heavy }: CrashRecord): CrashBlame {
  const [first, second] = active.filter((uid) => suspects.includes(uid));
  const hasRival = second !== undefined || (heavy.length > 0 && !heavy.includes(first ?? ''));
  const culprit = hasRival ? undefined : first;
  // A culprit explains both crashes, and clears the others.
  return { suspects: new Set(culprit === undefined ? [...suspects, ...active] : []), culprit };
}

/** Keeps a `CrashRecord` where the next process finds it. */
export interface CrashRecorder {
  /** What earlier processes left. */
  readonly blame: CrashBlame;
  setActivity(uid: string, activity: 'none' | 'light' | 'heavy'): void;
}
