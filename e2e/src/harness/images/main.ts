import { messageOf } from '@belay/core';
import { apps, archiveOf, buildImages, imageOf } from './build.ts';

try {
  await buildImages(process.cwd());
  for (const app of apps) process.stdout.write(`${imageOf(app)} is in ${archiveOf('.', app)}\n`);
} catch (error) {
  process.stderr.write(`${messageOf(error)}\n`);
  process.exitCode = 1;
}
