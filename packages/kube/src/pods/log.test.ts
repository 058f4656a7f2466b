import { BelayError } from '@belay/core';
import { expect, test } from 'vitest';
import { configMaps, standIn, type Answer } from '../stand-in.fixture.ts';

const pod = { resource: { ...configMaps, subresources: ['log'] }, namespace: 'a', name: 'b' };
const cut =
  (text: string): Answer =>
  (response) => {
    response.flushHeaders();
    response.write(text);
    response.socket?.end();
  };
const whole =
  (text: string): Answer =>
  (response) =>
    response.end(text);

test.each<[string, Answer[], string]>([
  ['goes on where it was', [cut('a\nb'), whole('a\nb\nc\n')], 'a\nb\nc\n'],
  ['goes on after two cuts', [cut('a\nb'), cut('a'), whole('a\nb\n')], 'a\nb\n'],
  ['goes on when nothing had come yet', [cut(''), whole('a\n')], 'a\n'],
  ['fails when its start has moved', [cut('a\nb\n'), whole('c\nd\ne\n')], 'a\nb\nUnreachable'],
  ['fails when it has shrunk', [cut('a\nb\n'), whole('a\n')], 'a\nb\nUnreachable'],
])('a log that is cut off %s', async (_name, answers, expected) => {
  const { client } = await standIn(answers);
  let seen = '';
  try {
    for await (const piece of client.log(pod, { container: 'main', follow: true })) seen += piece;
  } catch (error) {
    seen += BelayError.from(error).code;
  }
  expect(seen).toBe(expected);
});
