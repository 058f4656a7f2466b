// When each container runs its command, and how often.
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sleep } from '@belay/core';
import { interruptedExitCode, isRestarted, type TaskOf } from '@belay/pods';
import { Output } from './output.ts';
import { Wrapper } from './wrapper.ts';

type Task = TaskOf<'wait'>;

export interface Ended {
  /** Undefined if the pod was stopped before the container had started. */
  readonly wrapper: Wrapper | undefined;
  readonly code: number;
  /** The end of the last try's standard output, with enough of it to tell whether there was too much. */
  readonly stdout: Buffer | undefined;
  /** The file that holds both streams of every try. */
  readonly log: string | undefined;
}

/** Resolves once every command has ended for good. Only `main` is then still there, for its files. */
export async function runCommands(
  task: Task,
  folder: string,
  stopped: AbortSignal,
): Promise<Map<string, Ended>> {
  const running = new Map<string, Promise<Ended>>();
  const start = (container: Task['containers'][number]): Promise<Ended> => {
    const { name, dependencies } = container;
    const ended =
      running.get(name) ??
      (async (): Promise<Ended> => {
        const before = task.containers.filter((other) => dependencies.includes(other.name)).map(start);
        const result = await runContainer(container, { task, folder, stopped, before });
        if (name !== 'main') result.wrapper?.exit(result.code);
        return result;
      })();
    running.set(name, ended);
    return ended;
  };
  return new Map(
    await Promise.all(
      task.containers.map(async (container) => [container.name, await start(container)] as const),
    ),
  );
}

interface Context {
  readonly task: Task;
  readonly folder: string;
  readonly stopped: AbortSignal;
  /** The containers that it depends on. */
  readonly before: readonly Promise<Ended>[];
}

async function runContainer(
  { name, restartsOn }: Task['containers'][number],
  { task, folder, stopped, before }: Context,
): Promise<Ended> {
  const output = new Output(
    name === 'main' && task.result !== false,
    task.uploads.some(({ logOf }) => logOf === name) ? join(tmpdir(), `${name}.log`) : undefined,
  );
  for (;;) {
    const wrapper =
      (await Wrapper.attach(join(folder, name), stopped).catch((error: unknown) => {
        if (!stopped.aborted) throw error;
      })) ?? undefined;
    // As in Argo, a container whose dependency has failed exits with the same code.
    let code = (await Promise.all(before)).find((each) => each.code !== 0)?.code;
    if (wrapper === undefined || stopped.aborted) code ??= interruptedExitCode;
    for (let tries = 1; wrapper !== undefined && code === undefined; tries++) {
      const last = await wrapper.run(output.listen());
      if (last !== 0 && tries < task.tries && !wrapper.isGone)
        await sleep(task.pause, stopped).catch(() => {});
      if (last === 0 || tries >= task.tries || wrapper.isGone || stopped.aborted) code = last;
    }
    const ended = { wrapper, code: code ?? interruptedExitCode, stdout: output.stdout, log: output.log };
    if (stopped.aborted || !isRestarted(restartsOn, ended.code)) return ended;
    wrapper?.exit(ended.code);
    await wrapper?.untilGone();
  }
}
