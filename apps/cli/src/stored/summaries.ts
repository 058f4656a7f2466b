/** All that `belay --help` needs of these commands. */
export const storedSummaries = {
  submit: 'check a workflow, and hand it to the controller',
  list: 'list workflows, newest first',
  get: "show a workflow's steps, and what each is waiting for",
  logs: "print the logs of a workflow's pods",
  retry: 'run a workflow again from where it failed',
  resume: 'let a suspended workflow go on',
  stop: 'stop a workflow; its exit handlers still run',
} as const;
