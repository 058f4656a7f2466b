/**
 * Every error code, with whose turn it is: `input` means that the user must change what they gave us and
 * nothing was written; `work` means that the work itself failed; `other` means that someone else may be
 * at work, and nothing was written.
 */
export const errorCodes = {
  Usage: 'input',
  UnreadableFile: 'input',
  InvalidYaml: 'input',
  LimitExceeded: 'input',
  InvalidDuration: 'input',
  InvalidWorkflow: 'input',
  InvalidManifest: 'input',
  InvalidFlag: 'input',
  InvalidName: 'input',
  InvalidCondition: 'input',
  InvalidExpression: 'input',
  InvalidKubeconfig: 'input',
  UnknownKind: 'input',
  HelmMissing: 'input',
  UnsupportedDriver: 'input',
  InvalidChart: 'input',
  InvalidValues: 'input',
  InvalidPlan: 'input',
  NoSuchRelease: 'input',
  Busy: 'other',
  GroupUnavailable: 'work',
  CredentialsFailed: 'work',
  Unreachable: 'work',
  UntrustedServer: 'work',
  ApiRefused: 'work',
  UnexpectedReply: 'work',
  ConditionFailed: 'work',
  EvaluationFailed: 'work',
  ObjectDeleted: 'work',
  NothingMatched: 'work',
  TimedOut: 'work',
  Interrupted: 'work',
  UnresolvedTag: 'work',
  ReleaseStuck: 'work',
  RollbackRefused: 'work',
  HelmFailed: 'work',
  LeaseLost: 'work',
  BackupFailed: 'work',
  SandboxFailed: 'work',
  Internal: 'work',
} as const satisfies Record<string, 'input' | 'other' | 'work'>;

export type ErrorCode = keyof typeof errorCodes;
