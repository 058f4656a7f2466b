export type { Authenticator } from './auth/authenticator.ts';
export { bearerTokens } from './auth/bearer-tokens.ts';
export { oneUser } from './auth/one-user.ts';
export type { ServerSettings } from './http/request-context.ts';
export { createServer, listen, type ServerOptions } from './server.ts';
