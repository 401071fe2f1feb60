const root = new URL("../../", import.meta.url);
const spec = await (await fetch(new URL("openapi.json", root))).json();

SwaggerUIBundle({
  spec: { ...spec, servers: [{ url: root.href.slice(0, -1) }] },
  dom_id: "#docs",
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
});
