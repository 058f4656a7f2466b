import { gunzipSync } from 'node:zlib';
import { isJsonObject, listAt, overlay, textAt, valueAt, type Json, type JsonObject } from '@belay/core';
import { maxOutputBytes, type StepOf } from '@belay/workflow';
import { executorContainer, mainOf, nonRootIn } from './manifest.ts';
import type { ImageCommand, PodSettings } from './settings.ts';
import { reportPrefix, wrapperScript } from './wrapper-script.ts';

/** A static program in the executor image, which therefore runs in any other image too. */
const busyboxInImage = '/opt/belay/busybox';
const folder = '/var/run/belay';
const scriptFolder = '/argo/staging';
const scriptAnnotation = 'belay/script';

export const scriptPath = `${scriptFolder}/script`;

/** The source reaches the pod as one of its annotations, so a script needs no second container. */
export function withScript(pod: JsonObject, source: string): JsonObject {
  const file = {
    path: 'script',
    mode: 0o755,
    fieldRef: { fieldPath: `metadata.annotations['${scriptAnnotation}']` },
  };
  return overlay(pod, {
    metadata: { annotations: { [scriptAnnotation]: source } },
    spec: {
      volumes: [{ name: 'belay-script', downwardAPI: { items: [file] } }],
      containers: [{ name: 'main', volumeMounts: [{ name: 'belay-script', mountPath: scriptFolder }] }],
    },
  });
}

/** What `main` would run, or undefined when only its image knows. As in Argo, `args: []` drops the CMD. */
export function commandOf(
  main: Json | undefined,
  { images }: PodSettings,
  built?: ImageCommand,
): Json[] | undefined {
  const [command, args] = [listAt(main, 'command'), listAt(main, 'args')];
  if (command.length > 0) return [...command, ...args];
  // The kubelet expands $(NAME) in a pod's words, but not in an image's.
  const [entrypoint, cmd] = [built?.entrypoint, built?.cmd].map((words) =>
    words?.map((word) => word.replaceAll('$', '$$$$')),
  );
  const known = images.get(textAt(main, 'image') ?? '') ?? (built && { entrypoint, cmd });
  const whole = known && [...(known.entrypoint ?? []), ...(valueAt(main, 'args') ? args : (known.cmd ?? []))];
  return whole?.length ? whole : undefined;
}

/** The pod with `command` run under the wrapper, and an init container that brings it. */
export function wrapped(
  pod: JsonObject,
  step: StepOf<'container'>,
  command: readonly Json[],
  settings: PodSettings,
): JsonObject {
  const mount = { name: 'belay-wrapper', mountPath: folder };
  const inits = listAt(pod, 'spec', 'initContainers');
  // A patch may size `init`, but a container of the user's own may also have that name.
  const namesake = inits.find((other) => textAt(other, 'name') === 'init');
  const patch = isJsonObject(namesake) && namesake.image === undefined ? namesake : undefined;
  const own = executorContainer(settings, {
    name: namesake === patch ? 'init' : 'belay-init',
    command: [busyboxInImage, 'cp', busyboxInImage, folder],
    volumeMounts: [mount],
    resources: patch?.resources
      ? undefined
      : { requests: { cpu: '10m', memory: '16Mi' }, limits: { cpu: '100m', memory: '32Mi' } },
  });
  const init = nonRootIn(pod, overlay(own, patch ?? {}));
  // The kubelet shares 12 KiB of termination messages among a pod's containers, and gives each 4 KiB at most.
  const containers = inits.length + listAt(pod, 'spec', 'containers').length + 2;
  const room = Math.min(4096, Math.floor(12_288 / containers)) - 64;
  const termination = textAt(mainOf(pod), 'terminationMessagePath') ?? '/dev/termination-log';
  const words = [
    wrapperScript,
    'belay',
    folder,
    termination,
    room,
    step.result,
    step.files.length,
    ...step.files.map(({ path }) => path),
  ];
  const main = {
    name: 'main',
    // The kubelet would expand $(NAME) in them, and halve $$.
    command: [`${folder}/busybox`, 'sh', '-c', ...words.map((word) => String(word).replaceAll('$', '$$$$'))],
    args: [...command],
    volumeMounts: [mount],
  };
  const ordered = [{ $patch: 'replace' }, init, ...inits.filter((other) => other !== patch)];
  return overlay(pod, {
    spec: { initContainers: ordered, containers: [main], volumes: [{ name: mount.name, emptyDir: {} }] },
  });
}

/** The parts of a report by name: `message`, `result`, and the number of each file that was there. */
export type Report = ReadonlyMap<string, Buffer>;

/** A wrapper's report, or the number of log lines that hold it. Undefined for any other termination message. */
export function readTermination(
  message: string,
): { readonly encoded: string } | { readonly lines: number } | undefined {
  const [, where, rest = ''] = new RegExp(`^${reportPrefix} (here|log) ([^]*)`).exec(message) ?? [];
  if (where === undefined) return undefined;
  return where === 'here' ? { encoded: rest } : { lines: Number(rest) };
}

export function reportInLog(log: string, lines: number): string {
  return [...log.matchAll(new RegExp(`${reportPrefix} (\\S*)`, 'g'))]
    .slice(-lines)
    .map(([, part]) => part)
    .join('');
}

/** Undefined when it is cut short. The step itself could have written it, so its size is bounded. */
export function decodeReport(encoded: string, files: number): Report | undefined {
  let bytes: Buffer;
  try {
    bytes = gunzipSync(Buffer.from(encoded, 'base64'), {
      maxOutputLength: (files + 2) * (maxOutputBytes + 64),
    });
  } catch {
    return undefined;
  }
  const parts = new Map<string, Buffer>();
  for (let at = 0; at < bytes.length;) {
    const [heading, name = '', size] = /^(\w+) +(\d+)\n/.exec(bytes.toString('latin1', at, at + 64)) ?? [];
    if (heading === undefined) return undefined;
    parts.set(name, bytes.subarray((at += heading.length), (at += Number(size))));
  }
  return parts;
}
