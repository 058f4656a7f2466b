// The companion container of a step whose commands are wrapped. `main` stays until its files have been read and the
// report is out, so a `main` that exits 0 always has a report.
import { createReadStream } from 'node:fs';
import type { StoreAccess } from '@belay/artifacts';
import { BelayError, limits, mapConcurrently, readAtMost, stringifyJson } from '@belay/core';
import {
  maxMessageBytes,
  maxSealedLength,
  outputTail,
  outputText,
  progressFile,
  readTask,
  reportKeyVariable,
  seal,
  wrapperMount,
  type Report,
  type TaskOf,
} from '@belay/pods';
import { maxOutputBytes, secretsOf } from '@belay/workflow';
import type { Exit } from '../exit.ts';
import { log, print } from '../log.ts';
import { storeAccessOf } from '../store-access.ts';
import { runCommands, type Ended } from './commands.ts';
import { printProgress, readProgress } from './progress.ts';
import type { Wrapper } from './wrapper.ts';

type Task = TaskOf<'wait'>;

const filesAtOnce = 8;
/** Each takes up to 50 MB of memory. */
const uploadsAtOnce = 2;

const leftOpen =
  'its standard output stayed open after the command had ended, and its result has only what had come by then';

export async function wait(env: NodeJS.ProcessEnv, stopped: AbortSignal): Promise<Exit> {
  const task = readTask('wait', env);
  // A pod that is being stopped still stores what it can, for as long as its grace period lasts.
  const access = await storeAccessOf(env, new AbortController().signal);
  await assertSecretsExist(task, access);
  const ended = new AbortController();
  if (task.reportsProgress) printProgress(progressFile, ended.signal).catch(() => {});
  const containers = await runCommands(task, wrapperMount.mountPath, stopped).finally(() => ended.abort());
  const main = containers.get('main');
  const [files, uploads] = await Promise.all([
    mapConcurrently(task.files, filesAtOnce, (path) => readOutputFile(main?.wrapper, path)),
    upload(task, containers, access),
  ]);
  const report: Report = {
    result: main?.stdout && (task.result === 'tail' ? outputTail : outputText)(main.stdout, maxOutputBytes),
    files: files.map((file) => (file instanceof BelayError ? null : file)),
    artifacts: uploads.artifacts,
    warnings: [...uploads.warnings, ...(main?.wrapper?.wasLeftOpen && task.result ? [leftOpen] : [])],
    problems: [
      ...files.flatMap((file) => (file instanceof BelayError ? file.message : [])),
      ...uploads.problems,
    ],
    progress: task.reportsProgress ? readProgress(progressFile) : undefined,
  };
  const sealed = sealWithinLimit(report, env[reportKeyVariable] ?? '');
  await print(sealed);
  main?.wrapper?.exit(main.code);
  return { code: 0, message: sealed.length <= maxMessageBytes ? sealed : '' };
}

/** Before the command runs, so that no work is lost for want of one. */
async function assertSecretsExist({ uploads }: Task, { readSecret }: StoreAccess): Promise<void> {
  for (const { artifact } of uploads) {
    await Promise.all(
      secretsOf(artifact)
        .filter(({ name }) => name !== '')
        .map(readSecret),
    ).catch((error: unknown) => {
      throw new BelayError(
        'ArtifactFailed',
        `cannot store the artifact '${artifact.name}': ${BelayError.from(error).message}`,
      );
    });
  }
}

async function readOutputFile(
  wrapper: Wrapper | undefined,
  path: string,
): Promise<Report['files'][number] | BelayError> {
  const missing = new Error('missing');
  try {
    const bytes =
      wrapper &&
      (await readAtMost(
        wrapper.send('read', path, () => missing),
        maxOutputBytes + 1,
      ));
    return wrapper ? bytes === undefined || outputText(bytes, maxOutputBytes) : null;
  } catch (error) {
    return error === missing ? null : BelayError.from(error);
  }
}

async function upload(
  { uploads, owner, isRepeated }: Task,
  containers: ReadonlyMap<string, Ended>,
  access: StoreAccess,
): Promise<Pick<Report, 'artifacts' | 'problems' | 'warnings'>> {
  const done: Awaited<ReturnType<typeof upload>> = { artifacts: [], problems: [], warnings: [] };
  if (uploads.length === 0) return done;
  const { PathMissing, saveArtifact, saveContent } = await import('@belay/artifacts');
  const save = async ({ artifact, logOf }: Task['uploads'][number]): Promise<boolean> => {
    const { wrapper, log: file } = containers.get(logOf ?? 'main') ?? {};
    if (logOf !== undefined) {
      if (file !== undefined)
        await saveContent(artifact, { content: () => createReadStream(file), owner }, access);
      return file !== undefined;
    }
    if (wrapper === undefined) return false;
    const source = (path: string): AsyncIterable<Buffer> =>
      wrapper.send('pack', path, () => new PathMissing(path));
    return saveArtifact(
      artifact,
      { source, owner, isRepeated, onWarning: (warning) => done.warnings.push(warning) },
      access,
    );
  };
  // Logs go first, in case the grace period is short.
  const ordered = uploads.toSorted((a, b) => Number(a.logOf === undefined) - Number(b.logOf === undefined));
  await mapConcurrently(ordered, uploadsAtOnce, async (each) => {
    try {
      if (await save(each)) done.artifacts.push(each.artifact.name);
    } catch (error) {
      const { message } = BelayError.from(error);
      log(message);
      done.problems.push(message);
    }
  });
  return done;
}

function sealWithinLimit(report: Report, key: string): string {
  const sealed = Buffer.byteLength(stringifyJson(report)) <= limits.bytes ? seal(report, key) : undefined;
  if (sealed !== undefined && sealed.length <= maxSealedLength) return sealed;
  const problem = 'its outputs together are too large for a Workflow to hold. Pass some as artifacts.';
  return seal({ ...report, result: undefined, files: [], problems: [problem] }, key);
}
