export { bearerTokens, oneUser, type Gate } from './gates.ts';
export { createServer, type ServerOptions } from './server.ts';
export type { Scope } from './route.ts';
