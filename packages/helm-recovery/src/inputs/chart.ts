import { existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, readFile, stat } from 'node:fs/promises';
import { basename, isAbsolute, join, resolve } from 'node:path';
import { BelayError, systemCodeOf } from '@belay/core';
import { formatFlag } from '../helm/arguments.ts';
import { finalError } from '../helm/failure.ts';
import { forwardedFlags } from '../helm/translate.ts';
import { redact } from '../redaction/redact.ts';
import { withoutCredentials } from '../redaction/secret-values.ts';
import { chartError, copyFolder, readArchive, sourceTexts, type ChartFiles } from './chart-files.ts';
import { download, type Credentials } from './download.ts';
import type { InputContext } from './input-context.ts';

/** A private copy of a chart, so that every attempt gets the same version and the same bytes. */
export interface PinnedChart {
  /** A folder or an archive, as the user gave it: `helm package` would merge two versions of one subchart. */
  readonly path: string;
  /** As the user wrote it, but for any password or token. */
  readonly name: string;
  /** Flags that the upgrade itself still needs. */
  readonly args: readonly string[];
  files(): Promise<ChartFiles>;
  /** The text of each file that can affect what is rendered, also of packed subcharts. Unpacked once. */
  sources(): Promise<ReadonlyMap<string, string>>;
}

/** Copies a folder or an archive, or downloads. Whether Helm can load it shows only when Helm is run. */
export async function pinChart(
  context: InputContext,
  chart: string,
  credentials: Credentials | undefined,
): Promise<PinnedChart> {
  const name = withoutCredentials(chart);
  const named = (error: unknown): never => {
    throw error instanceof BelayError && error.code === 'InvalidChart' ? error.about(name) : error;
  };
  const { path, args, files: copied } = await copyChart(context, chart, credentials).catch(named);
  let unpacked = copied && Promise.resolve(copied);
  let sources: Promise<ReadonlyMap<string, string>> | undefined;
  const files = (): Promise<ChartFiles> => (unpacked ??= readFile(path).then(readArchive).catch(named));
  return { path, name, args, files, sources: () => (sources ??= files().then(sourceTexts)) };
}

async function copyChart(
  context: InputContext,
  chart: string,
  credentials: Credentials | undefined,
): Promise<{ path: string; args: string[]; files?: ChartFiles }> {
  const { flags, folder, scratch } = context;
  const destination = join(scratch, 'chart');
  const source = resolve(folder, chart.trim());

  if (flags.value('repo') || !existsSync(source)) {
    const remedy = 'Give a folder, an archive, REPO/NAME, a URL or oci://.';
    const isPath = !flags.value('repo') && (isAbsolute(chart) || /^\.|^[^/]*$/.test(chart));
    if (isPath) throw chartError('there is no chart at this path', remedy);
    await mkdir(destination);
    await download(context, chart, destination, credentials);
    const [file = ''] = (await readdir(destination)).filter((name) => !name.endsWith('.prov'));
    return { path: join(destination, file), args: [] };
  }

  if ((await stat(source)).isDirectory()) {
    if (flags.isOn('verify')) throw chartError('a folder cannot be verified', 'Give the signed archive.');
    if (flags.isOn('dependency-update')) await updateDependencies(context, source);
    return { path: destination, args: [], files: await copyFolder(source, destination) };
  }

  await mkdir(destination);
  const path = join(destination, basename(source));
  for (const suffix of existsSync(`${source}.prov`) ? ['', '.prov'] : ['']) {
    await copyFile(source + suffix, path + suffix).catch((cause: unknown) => {
      const reason = `cannot copy ${basename(source)}${suffix} (${systemCodeOf(cause)})`;
      throw chartError(reason, 'Check that it is a file that you can read, and that TMPDIR has room.');
    });
  }
  const verifying = flags.for('fetch').filter(({ name }) => name === 'verify' || name === 'keyring');
  return { path, args: verifying.map(formatFlag) };
}

/** As in Helm, it runs only if dependencies are missing, and in the user's own folder, for `file://` paths. */
async function updateDependencies({ helm, flags, signal }: InputContext, source: string): Promise<void> {
  const { stderr: complaint } = await helm.run(['template'], [source], { signal });
  if (!/missing in charts/.test(complaint)) return;
  const words = ['dependency', 'update', ...forwardedFlags(flags, (await helm.version).major, 'every')];
  const { status, stderr } = await helm.run(words, [source], { signal });
  if (status === 0) return;
  const reason = `cannot fetch its dependencies: ${redact(finalError(stderr), [])}`;
  throw chartError(reason, 'Check their names, versions and repositories in Chart.yaml.');
}
