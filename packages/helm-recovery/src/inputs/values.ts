import { createHash } from 'node:crypto';
import { mkdir, stat, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import {
  BelayError,
  isJsonObject,
  parseJson,
  parseYaml,
  readBytes,
  stringifyJson,
  textsIn,
  type JsonObject,
} from '@belay/core';
import { formatFlag, type Flag } from '../helm/arguments.ts';
import { finalError } from '../helm/failure.ts';
import { redact } from '../redaction/redact.ts';
import { withoutCredentials } from '../redaction/secret-values.ts';
import type { InputContext } from './input-context.ts';
import type { SharedInputs } from './shared-inputs.ts';

/** Values that the caller has read already. */
export interface GivenValues {
  /** What messages call them. */
  readonly name: string;
  readonly text: string;
  /** Whether a diff hides each of them, as it does what a Secret holds. */
  readonly isSecret?: boolean | undefined;
}

/** One input, read once and copied to a private file. */
interface Copy {
  readonly path: string;
  /** The user's name for it, such as its path or URL. */
  readonly name: string;
  readonly bytes: Buffer;
  readonly isSecret?: boolean | undefined;
}

/** An upgrade's values. Every attempt gets the same bytes, whatever has become of their sources. */
export class PinnedValues {
  readonly #context: InputContext;
  readonly #copies = new Map<string, Copy>();
  readonly #flags: Flag[] = [];
  readonly #shared: SharedInputs | undefined;

  private constructor(context: InputContext, shared?: SharedInputs) {
    this.#context = context;
    this.#shared = shared;
  }

  /** Later sources override earlier ones: `files`, then `inline`, then the flags. */
  static async pin(
    context: InputContext,
    files: readonly (string | GivenValues)[],
    inline: readonly (JsonObject | string)[],
    shared?: SharedInputs,
  ): Promise<PinnedValues> {
    const pinned = new PinnedValues(context, shared);
    const add = (name: string, value: string): void => void pinned.#flags.push({ name, value });
    for (const file of files)
      add(
        'values',
        quoteField(await (typeof file === 'string' ? pinned.#readValues(file) : pinned.#keepGiven(file))),
      );
    for (const [index, values] of inline.entries()) {
      const text = typeof values === 'string' ? values : stringifyJson(values);
      add('values', quoteField(await pinned.#keepGiven({ name: `inline values ${index + 1}`, text })));
    }
    for (const { name, value } of context.flags.for('values')) {
      if (name === 'values')
        for (const file of csvFields(value)) add(name, quoteField(await pinned.#readValues(file)));
      else if (name === 'set-file') add(name, await pinned.#setFile(value));
      else add(name, value);
    }
    return pinned;
  }

  /** A copy that has these values and no others. */
  replacedBy(values: JsonObject): Promise<PinnedValues> {
    return new PinnedValues(this.#context).overriding(new Map(), values);
  }

  /** A copy in which the files override `base`, and `texts` (by value path) override all but `--set-literal`. */
  async overriding(texts: ReadonlyMap<string, string>, base: JsonObject | undefined): Promise<PinnedValues> {
    const copy = new PinnedValues(this.#context);
    for (const [key, kept] of this.#copies) copy.#copies.set(key, kept);
    if (base) {
      const file = await copy.#keepText('stored values', stringifyJson(base));
      copy.#flags.push({ name: 'values', value: quoteField(file) });
    }
    copy.#flags.push(...this.#flags);
    for (const [path, text] of [...texts].toSorted(([a], [b]) => (a < b ? -1 : 1))) {
      const file = await copy.#keepText(`the value ${path}`, text);
      copy.#flags.push({ name: 'set-file', value: `${path}=${file.replace(/[\\,]/g, '\\$&')}` });
    }
    return copy;
  }

  /** All the values in one tree, as Helm itself merges them. */
  async merged(): Promise<JsonObject> {
    const { content, stderr } = await this.#echo('toJson .Values', this.args);
    const values = content && parseJson(content.toString());
    if (isJsonObject(values)) return values;
    throw new BelayError('InvalidValues', redact(this.withSourceNames(finalError(stderr)), this.texts), {
      remedy: 'Fix it; nothing was changed.',
    });
  }

  get args(): string[] {
    return this.#flags.map(formatFlag);
  }

  /** The flags and the bytes of the files, without temporary paths, so that they are the same in every run. */
  get contents(): (string | Buffer)[] {
    const flags = this.args.map((flag) => flag.replaceAll(this.#context.scratch, ''));
    return [...flags, ...[...this.#copies.values()].map(({ bytes }) => bytes)];
  }

  /** The text of each value, for redacting messages. */
  get texts(): string[] {
    const typed = this.#flags.flatMap(({ name, value }) => {
      if (name === 'values' || name === 'set-file') return [];
      const assigned = value.slice(value.indexOf('=') + 1);
      return [
        assigned,
        ...value.split(/(?<!\\),/).map((part) => part.replace(/^[^=]*=\{?|\}$/g, '').replace(/\\(.)/g, '$1')),
        ...textsOfYaml(assigned),
      ];
    });
    const files = [...this.#copies.values()].map(({ bytes }) => bytes.toString());
    return [...typed, ...files.flatMap((text) => [text, ...textsOfYaml(text)])];
  }

  /** The values that were given as secret. */
  get secretValues(): JsonObject[] {
    return [...this.#copies.values()]
      .flatMap(({ bytes, isSecret }) => (isSecret ? parseYaml(bytes.toString()) : []))
      .map(({ value }) => value)
      .filter(isJsonObject);
  }

  /** Helm's message, with each temporary path replaced by the user's name for that input. */
  withSourceNames(message: string): string {
    return [...this.#copies.values()].reduce((text, { path, name }) => text.replaceAll(path, name), message);
  }

  async #setFile(assignments: string): Promise<string> {
    const pinned: string[] = [];
    for (const assignment of assignments.split(/(?<!\\),(?![^{]*\})/).filter(Boolean)) {
      const [, key, list, source] = /^((?:[^\\=]|\\.)+)=(?:\{(.*)\}|(.*))$/s.exec(assignment) ?? [];
      if (key === undefined)
        throw new BelayError('Usage', '--set-file needs KEY=PATH', { remedy: 'Add the path.' });
      const paths: string[] = [];
      for (const written of list?.split(/(?<!\\),/) ?? [source ?? '']) {
        paths.push((await this.#read(written.replace(/\\(.)/g, '$1'))).path.replace(/[\\,]/g, '\\$&'));
      }
      pinned.push(`${key}=${list === undefined ? paths.join() : `{${paths.join()}}`}`);
    }
    return pinned.join();
  }

  async #readValues(source: string): Promise<string> {
    const { path, name, bytes } = await this.#read(source);
    if (!/^\s*"?mac"?: *"?ENC\[AES256_GCM,/m.test(bytes.toString())) return path;
    throw new BelayError(
      'InvalidValues',
      'sops has encrypted this file, and Helm would deploy the ciphertext',
      {
        object: name,
        remedy: 'Decrypt it: pipe sops -d to -f -, or write {command: [sops, -d, FILE]} in a plan.',
      },
    );
  }

  async #read(source: string): Promise<Copy> {
    const isUrl = /^[a-z][a-z\d+.-]*:\/\//i.test(source);
    const name = source.trim() === '-' ? 'standard input' : withoutCredentials(source);
    const key = isUrl ? source : name;
    const read = (): Promise<Buffer> => (isUrl ? this.#download(source, name) : this.#load(source, name));
    return (
      this.#copies.get(key) ??
      this.#keep(key, { name, bytes: await (this.#shared?.file(this.#context, key, read) ?? read()) })
    );
  }

  async #load(source: string, name: string): Promise<Buffer> {
    const path = source.trim() === '-' ? '-' : resolve(this.#context.folder, source);
    const bytes = await readBytes(path);
    if (bytes.length > 0 || (path !== '-' && !(await stat(path)).isFIFO())) return bytes;
    const reason = 'the pipe was empty, and Helm would report success with the old values';
    const remedy = 'Check the command that feeds it. If no values are meant, send {}.';
    throw new BelayError('InvalidValues', reason, { object: name, remedy });
  }

  /** Has Helm print an expression, from a chart that holds nothing else. */
  async #echo(
    expression: string,
    flags: readonly string[],
  ): Promise<{ content: Buffer | undefined; stderr: string }> {
    const { helm, signal } = this.#context;
    const chart = await helm.scratch();
    await mkdir(join(chart, 'templates'));
    await writeFile(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: echo\nversion: 1.0.0\n');
    await writeFile(join(chart, 'templates', 'echo.yaml'), `content: "{{ ${expression} | b64enc }}"\n`);
    const { status, stdout, stderr } = await helm.run(['template', ...flags], [chart], { signal });
    const content = status === 0 ? /^content: "(.*)"$/m.exec(stdout)?.[1] : undefined;
    return { content: content === undefined ? undefined : Buffer.from(content, 'base64'), stderr };
  }

  /** Helm fetches it, so that its proxy settings and downloader plugins apply. */
  async #download(url: string, name: string): Promise<Buffer> {
    const flag = `--set-file=content=${url.replace(/[\\,]/g, '\\$&')}`;
    const { content, stderr } = await this.#echo('.Values.content', [flag]);
    if (content !== undefined) return content;
    const cause = finalError(stderr).replace('failed parsing --set-file data: ', '').replaceAll(url, name);
    throw new BelayError('InvalidValues', `cannot fetch it: ${redact(cause, [])}`, {
      object: name,
      remedy: 'Check the address.',
    });
  }

  async #keepGiven({ name, text, isSecret }: GivenValues): Promise<string> {
    return (await this.#keep(`given ${this.#copies.size}`, { name, bytes: Buffer.from(text), isSecret }))
      .path;
  }

  /** The file is named by its digest, since the copies made for other overrides share the folder. */
  async #keepText(name: string, text: string): Promise<string> {
    const id = createHash('sha256').update(text).digest('hex');
    return (await this.#keep(`${name} ${id}`, { name, bytes: Buffer.from(text) }, id)).path;
  }

  async #keep(key: string, input: Omit<Copy, 'path'>, id = String(this.#copies.size)): Promise<Copy> {
    const copy = { ...input, path: join(this.#context.scratch, `values-${id}.yaml`) };
    await writeFile(copy.path, copy.bytes, { mode: 0o600 });
    this.#copies.set(key, copy);
    return copy;
  }
}

/** `--values` takes one record of CSV. */
function csvFields(record: string): string[] {
  return [...record.matchAll(/"((?:[^"]|"")*)"|[^,]+/g)].map(
    ([field, quoted]) => quoted?.replaceAll('""', '"') ?? field,
  );
}

function quoteField(field: string): string {
  return /[",]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field;
}

function textsOfYaml(text: string): string[] {
  try {
    return parseYaml(text).flatMap(({ value }) => textsIn(value));
  } catch {
    // Not YAML: hide whatever follows a key.
    return text.split('\n').map((line) => line.replace(/^[^:]*:\s*/, '').trim());
  }
}
