export { proxyStatusOf, send, type WebRequest, type WebResponse } from './client.ts';
export { basicAuth, bytesOf, describeUrl, exchange } from './exchange.ts';
