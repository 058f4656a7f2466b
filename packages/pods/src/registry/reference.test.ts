import { expect, test } from 'vitest';
import { platformOf } from './image-config.ts';
import { isNodeLocal, parseReference } from './reference.ts';

const digest = `sha256:${'a'.repeat(64)}`;

test.each([
  ['alpine', 'index.docker.io', 'library/alpine', 'latest'],
  ['alpine:3.20', 'index.docker.io', 'library/alpine', '3.20'],
  ['docker.io/alpine', 'index.docker.io', 'library/alpine', 'latest'],
  ['team/app:v1', 'index.docker.io', 'team/app', 'v1'],
  ['Registry.Example:5000/app', 'registry.example:5000', 'app', 'latest'],
  ['localhost:5000/a/b/c:1', 'localhost:5000', 'a/b/c', '1'],
  ['[::1]:5000/app', '[::1]:5000', 'app', 'latest'],
  [`registry.example/app:1@${digest}`, 'registry.example', 'app', digest],
])('%s is in %s', (image, registry, repository, version) => {
  expect(parseReference(image)).toEqual({ registry, repository, version });
});

test.each(['', 'App', 'a.example/../b', 'a.example/b?c', 'a.example:99999/b', 'app:', 'app@sha256:1', 'a b'])(
  "'%s' is no name of an image",
  (image) => {
    expect(() => parseReference(image)).toThrow('not the name of an image');
  },
);

test.each([
  ['localhost/app:1', true],
  ['localhost:5000/app:1', false],
  ['localhost', false],
])('%s is node-local: %s', (image, expected) => {
  expect(isNodeLocal(parseReference(image))).toBe(expected);
});

test.each([
  [{}, 'x64', 'linux', 'amd64'],
  [{}, 'arm64', 'linux', 'arm64'],
  [{ 'kubernetes.io/arch': 's390x' }, 'x64', 'linux', 's390x'],
  [{ 'beta.kubernetes.io/os': 'windows' }, 'x64', 'windows', 'amd64'],
])('a pod that selects %j, made on %s, is for %s/%s', (nodeSelector, own, os, architecture) => {
  expect(platformOf({ spec: { nodeSelector } }, own)).toEqual({ os, architecture });
});
