// Servers on loopback, for the faults that a real API server cannot be made to show.
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { ApiResource } from '@belay/api-paths';
import { BelayError } from '@belay/core';
import { onTestFinished } from 'vitest';
import { KubeClient, type Access, type ClientOptions } from './index.ts';

/** Listens until the test ends. `sockets` holds every connection that it ever accepted. */
export async function listen(server: net.Server) {
  const sockets: net.Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const address = server.address();
  if (address === null || typeof address === 'string') throw new Error('no port');
  return { host: `127.0.0.1:${address.port}`, sockets };
}

export function clientOf(access: Access, options?: ClientOptions) {
  const client = new KubeClient(access, options);
  onTestFinished(() => client.close());
  return client;
}

export type Answer = (response: http.ServerResponse, request: http.IncomingMessage) => void;

export function json(status: number, body: unknown = {}, headers = {}): Answer {
  return (response) =>
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

export const reset: Answer = (response) => response.destroy();
export const silence: Answer = () => {};

/** Gives these answers in turn, and the last one from then on. */
export async function standIn(answers: Answer[], access: Partial<Access> = {}, options?: ClientOptions) {
  const requests: http.IncomingMessage[] = [];
  const { host, sockets } = await listen(
    http.createServer((request, response) => {
      const answer = answers[requests.length] ?? answers.at(-1);
      requests.push(request.resume());
      answer?.(response, request);
    }),
  );
  const endpoint = { server: `http://${host}` };
  const anonymous = { endpoint, namespace: 'default', obtainCredential: async () => ({}) };
  return { client: clientOf({ ...anonymous, ...access }, options), requests, sockets, endpoint };
}

export const configMaps: ApiResource = {
  group: '',
  version: 'v1',
  apiVersion: 'v1',
  kind: 'ConfigMap',
  plural: 'configmaps',
  singular: 'configmap',
  shortNames: [],
  categories: [],
  namespaced: true,
  verbs: [],
  subresources: [],
};

/** A folder with these files until the test ends. What is not text is written as JSON. */
export function folderWith(files: Record<string, unknown>) {
  const folder = mkdtempSync(join(tmpdir(), 'belay-kube-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content), {
      mode: 0o700,
    });
  }
  return folder;
}

export function kubeconfigOf(cluster: object, user: object = {}, context: object = {}) {
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'main',
    contexts: [{ name: 'main', context: { cluster: 'c', user: 'u', ...context } }],
    clusters: [{ name: 'c', cluster }],
    users: [{ name: 'u', user }],
  };
}

/** The BelayError that the work ends in. */
export async function errorOf(work: Promise<unknown>) {
  const outcome = await work.catch((error: unknown) => error);
  if (outcome instanceof BelayError) return outcome;
  throw new Error('expected a BelayError', { cause: outcome });
}

/** The warnings that Node gives from now until the test ends. */
export function processWarnings() {
  const warnings: string[] = [];
  const note = (warning: Error) => warnings.push(warning.message);
  process.on('warning', note);
  onTestFinished(() => void process.off('warning', note));
  return warnings;
}
