// Debian's nginx, as one process in the foreground that writes only to its own folder.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { startCommand } from './command.ts';
import { pathOf } from './node/requirements.ts';

/** `http` is the inside of that block. It has to listen on loopback. */
export async function startNginx(folder: string, http: string): Promise<AsyncDisposable> {
  const program = pathOf('nginx');
  if (program === undefined) throw new Error('nginx is missing. Run: apt-get install nginx');
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${name};`,
  );
  const config = `daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {}
http { access_log off; ${folders.join(' ')}\n${http}\n}`;
  await writeFile(join(folder, 'nginx.conf'), config);
  // It ends with this process, even if that is killed.
  const nginx = startCommand([
    'setpriv',
    '--pdeathsig=KILL',
    program,
    '-p',
    folder,
    '-c',
    'nginx.conf',
    '-e',
    'stderr',
  ]);
  // It logs this once its sockets are open.
  await nginx.waitForLog(/event method/);
  return {
    async [Symbol.asyncDispose]() {
      nginx.child.kill();
      await nginx.ended;
    },
  };
}
