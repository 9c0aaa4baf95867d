-- pg_dump of two applications, in public and in billing, after hitl-tui 0.2.0 decided on both.
SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA billing;
CREATE SCHEMA hitl_tui;
CREATE TABLE billing.checkpoint_blobs (
    thread_id text NOT NULL,
    checkpoint_ns text DEFAULT ''::text NOT NULL,
    channel text NOT NULL,
    version text NOT NULL,
    type text NOT NULL,
    blob bytea
);
CREATE TABLE billing.checkpoint_migrations (
    v integer NOT NULL
);
CREATE TABLE billing.checkpoint_writes (
    thread_id text NOT NULL,
    checkpoint_ns text DEFAULT ''::text NOT NULL,
    checkpoint_id text NOT NULL,
    task_id text NOT NULL,
    idx integer NOT NULL,
    channel text NOT NULL,
    type text,
    blob bytea NOT NULL,
    task_path text DEFAULT ''::text NOT NULL
);
CREATE TABLE billing.checkpoints (
    thread_id text NOT NULL,
    checkpoint_ns text DEFAULT ''::text NOT NULL,
    checkpoint_id text NOT NULL,
    parent_checkpoint_id text,
    type text,
    checkpoint jsonb NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL
);
CREATE TABLE hitl_tui.claims (
    thread_id text NOT NULL,
    lease text,
    who text,
    turn bigint NOT NULL
);
CREATE TABLE hitl_tui.entries (
    id bigint NOT NULL,
    thread_id text NOT NULL,
    pause_id text,
    mark text NOT NULL,
    entry text NOT NULL,
    outcome text,
    result text
);
CREATE SEQUENCE hitl_tui.entries_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE hitl_tui.entries_id_seq OWNED BY hitl_tui.entries.id;
CREATE TABLE hitl_tui.format (
    version integer
);
CREATE TABLE hitl_tui.notes (
    thread_id text NOT NULL,
    mark text NOT NULL,
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE public.checkpoint_blobs (
    thread_id text NOT NULL,
    checkpoint_ns text DEFAULT ''::text NOT NULL,
    channel text NOT NULL,
    version text NOT NULL,
    type text NOT NULL,
    blob bytea
);
CREATE TABLE public.checkpoint_migrations (
    v integer NOT NULL
);
CREATE TABLE public.checkpoint_writes (
    thread_id text NOT NULL,
    checkpoint_ns text DEFAULT ''::text NOT NULL,
    checkpoint_id text NOT NULL,
    task_id text NOT NULL,
    idx integer NOT NULL,
    channel text NOT NULL,
    type text,
    blob bytea NOT NULL,
    task_path text DEFAULT ''::text NOT NULL
);
CREATE TABLE public.checkpoints (
    thread_id text NOT NULL,
    checkpoint_ns text DEFAULT ''::text NOT NULL,
    checkpoint_id text NOT NULL,
    parent_checkpoint_id text,
    type text,
    checkpoint jsonb NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL
);
ALTER TABLE ONLY hitl_tui.entries ALTER COLUMN id SET DEFAULT nextval('hitl_tui.entries_id_seq'::regclass);
INSERT INTO billing.checkpoint_blobs VALUES ('done', '', 'a', '00000000000000000000000000000002.0.32316548604286954', 'msgpack', '\x91a861736b20626f623f');
INSERT INTO billing.checkpoint_blobs VALUES ('done', '', 'log', '00000000000000000000000000000003.0.7545907541687639', 'msgpack', '\x91a161');
INSERT INTO billing.checkpoint_blobs VALUES ('done', '', 'log', '00000000000000000000000000000004.0.2537097728432596', 'msgpack', '\x92a161a162');
INSERT INTO billing.checkpoint_blobs VALUES ('done', '', 'log', '00000000000000000000000000000005.0.791107728035434', 'msgpack', '\x93a161a162a56166746572');
INSERT INTO billing.checkpoint_blobs VALUES ('open', '', 'a', '00000000000000000000000000000002.0.886024765861672', 'msgpack', '\x92a861736b207061793fac6469652d6966206372617368');
INSERT INTO billing.checkpoint_blobs VALUES ('archived', '', 'a', '00000000000000000000000000000002.0.37895334334847997', 'msgpack', '\x91aa61736b206c617465723f');
INSERT INTO billing.checkpoint_migrations VALUES (0);
INSERT INTO billing.checkpoint_migrations VALUES (1);
INSERT INTO billing.checkpoint_migrations VALUES (2);
INSERT INTO billing.checkpoint_migrations VALUES (3);
INSERT INTO billing.checkpoint_migrations VALUES (4);
INSERT INTO billing.checkpoint_migrations VALUES (5);
INSERT INTO billing.checkpoint_migrations VALUES (6);
INSERT INTO billing.checkpoint_migrations VALUES (7);
INSERT INTO billing.checkpoint_migrations VALUES (8);
INSERT INTO billing.checkpoint_migrations VALUES (9);
INSERT INTO billing.checkpoint_writes VALUES ('done', '', '1f206c9a-dd8e-6ed5-8000-ac1e74888fba', '1e8631c9-5052-87ce-6816-6b9dbb95acff', -3, '__interrupt__', 'msgpack', '\x91c75d0293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c7565a4626f623fa26964d9206264663563313339343730363633396437653364643935363235643139393532af726573706f6e73655f736368656d61c0', '~__pregel_pull, a');
INSERT INTO billing.checkpoint_writes VALUES ('done', '', '1f206c9a-dd8e-6ed5-8000-ac1e74888fba', '1e8631c9-5052-87ce-6816-6b9dbb95acff', -4, '__resume__', 'msgpack', '\x91c2', '~__pregel_pull, a');
INSERT INTO billing.checkpoint_writes VALUES ('done', '', '1f206c9a-dd8e-6ed5-8000-ac1e74888fba', '1e8631c9-5052-87ce-6816-6b9dbb95acff', 2, 'log', 'msgpack', '\x91a161', '~__pregel_pull, a');
INSERT INTO billing.checkpoint_writes VALUES ('done', '', '1f206c9a-dd8e-6ed5-8000-ac1e74888fba', '1e8631c9-5052-87ce-6816-6b9dbb95acff', 3, 'branch:to:b', 'null', '\x', '~__pregel_pull, a');
INSERT INTO billing.checkpoint_writes VALUES ('done', '', '1f206c9a-e85a-6286-8001-be4a6da768a7', '2b01f66e-cc61-6fa6-51d0-cb47dd171393', 0, 'log', 'msgpack', '\x91a162', '~__pregel_pull, b');
INSERT INTO billing.checkpoint_writes VALUES ('done', '', '1f206c9a-e85a-6286-8001-be4a6da768a7', '2b01f66e-cc61-6fa6-51d0-cb47dd171393', 1, 'branch:to:after', 'null', '\x', '~__pregel_pull, b');
INSERT INTO billing.checkpoint_writes VALUES ('done', '', '1f206c9a-e880-680e-8002-36ef26d96b2e', '2783fe7b-f36c-6a56-215a-6106c03db379', 0, 'log', 'msgpack', '\x91a56166746572', '~__pregel_pull, after');
INSERT INTO billing.checkpoint_writes VALUES ('open', '', '1f206c9a-e906-68f7-8000-14061a76a8f5', '15d43792-2bcf-2cd9-aacb-f463c6ccfa00', -3, '__interrupt__', 'msgpack', '\x91c75d0293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c7565a47061793fa26964d9203036333931343963363231633132636263376230663438376164343664323735af726573706f6e73655f736368656d61c0', '~__pregel_pull, a');
INSERT INTO billing.checkpoint_writes VALUES ('archived', '', '1f206c9a-ea4e-63f9-8000-b619fe3bf930', 'f979dc22-95c4-0048-0f0e-d79d2ea58084', -3, '__interrupt__', 'msgpack', '\x91c75f0293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c7565a66c617465723fa26964d9206430653264366563643234356531383936323935316464343462656339303430af726573706f6e73655f736368656d61c0', '~__pregel_pull, a');
INSERT INTO billing.checkpoints VALUES ('done', '', '1f206c9a-dd8e-6ed5-8000-ac1e74888fba', NULL, NULL, '{"v": 4, "id": "1f206c9a-dd8e-6ed5-8000-ac1e74888fba", "ts": "2027-01-02T16:29:27.677801+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.48260545899698215"}}, "channel_values": {"branch:to:a": null}, "channel_versions": {"a": "00000000000000000000000000000002.0.32316548604286954", "__start__": "00000000000000000000000000000002.0.32316548604286954", "branch:to:a": "00000000000000000000000000000002.0.32316548604286954"}, "updated_channels": ["a", "branch:to:a"]}', '{"step": 0, "source": "loop", "parents": {}, "graph_id": "line"}');
INSERT INTO billing.checkpoints VALUES ('done', '', '1f206c9a-e85a-6286-8001-be4a6da768a7', '1f206c9a-dd8e-6ed5-8000-ac1e74888fba', NULL, '{"v": 4, "id": "1f206c9a-e85a-6286-8001-be4a6da768a7", "ts": "2027-01-02T16:29:28.809308+00:00", "versions_seen": {"a": {"branch:to:a": "00000000000000000000000000000002.0.32316548604286954"}, "__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.48260545899698215"}, "__interrupt__": {"a": "00000000000000000000000000000002.0.32316548604286954", "__start__": "00000000000000000000000000000002.0.32316548604286954", "branch:to:a": "00000000000000000000000000000002.0.32316548604286954"}}, "channel_values": {"branch:to:b": null}, "channel_versions": {"a": "00000000000000000000000000000002.0.32316548604286954", "log": "00000000000000000000000000000003.0.7545907541687639", "__start__": "00000000000000000000000000000002.0.32316548604286954", "branch:to:a": "00000000000000000000000000000003.0.7545907541687639", "branch:to:b": "00000000000000000000000000000003.0.7545907541687639"}, "updated_channels": ["branch:to:b", "log"]}', '{"step": 1, "source": "loop", "parents": {}, "graph_id": "line"}');
INSERT INTO billing.checkpoints VALUES ('done', '', '1f206c9a-e880-680e-8002-36ef26d96b2e', '1f206c9a-e85a-6286-8001-be4a6da768a7', NULL, '{"v": 4, "id": "1f206c9a-e880-680e-8002-36ef26d96b2e", "ts": "2027-01-02T16:29:28.825015+00:00", "versions_seen": {"a": {"branch:to:a": "00000000000000000000000000000002.0.32316548604286954"}, "b": {"branch:to:b": "00000000000000000000000000000003.0.7545907541687639"}, "__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.48260545899698215"}, "__interrupt__": {"a": "00000000000000000000000000000002.0.32316548604286954", "__start__": "00000000000000000000000000000002.0.32316548604286954", "branch:to:a": "00000000000000000000000000000002.0.32316548604286954"}}, "channel_values": {"branch:to:after": null}, "channel_versions": {"a": "00000000000000000000000000000002.0.32316548604286954", "log": "00000000000000000000000000000004.0.2537097728432596", "__start__": "00000000000000000000000000000002.0.32316548604286954", "branch:to:a": "00000000000000000000000000000003.0.7545907541687639", "branch:to:b": "00000000000000000000000000000004.0.2537097728432596", "branch:to:after": "00000000000000000000000000000004.0.2537097728432596"}, "updated_channels": ["branch:to:after", "log"]}', '{"step": 2, "source": "loop", "parents": {}, "graph_id": "line"}');
INSERT INTO billing.checkpoints VALUES ('done', '', '1f206c9a-e89d-6b55-8003-4a6ba3aa7d5a', '1f206c9a-e880-680e-8002-36ef26d96b2e', NULL, '{"v": 4, "id": "1f206c9a-e89d-6b55-8003-4a6ba3aa7d5a", "ts": "2027-01-02T16:29:28.836978+00:00", "versions_seen": {"a": {"branch:to:a": "00000000000000000000000000000002.0.32316548604286954"}, "b": {"branch:to:b": "00000000000000000000000000000003.0.7545907541687639"}, "after": {"branch:to:after": "00000000000000000000000000000004.0.2537097728432596"}, "__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.48260545899698215"}, "__interrupt__": {"a": "00000000000000000000000000000002.0.32316548604286954", "__start__": "00000000000000000000000000000002.0.32316548604286954", "branch:to:a": "00000000000000000000000000000002.0.32316548604286954"}}, "channel_values": {}, "channel_versions": {"a": "00000000000000000000000000000002.0.32316548604286954", "log": "00000000000000000000000000000005.0.791107728035434", "__start__": "00000000000000000000000000000002.0.32316548604286954", "branch:to:a": "00000000000000000000000000000003.0.7545907541687639", "branch:to:b": "00000000000000000000000000000004.0.2537097728432596", "branch:to:after": "00000000000000000000000000000005.0.791107728035434"}, "updated_channels": ["log"]}', '{"step": 3, "source": "loop", "parents": {}, "graph_id": "line"}');
INSERT INTO billing.checkpoints VALUES ('open', '', '1f206c9a-e906-68f7-8000-14061a76a8f5', NULL, NULL, '{"v": 4, "id": "1f206c9a-e906-68f7-8000-14061a76a8f5", "ts": "2027-01-02T16:29:28.884738+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.7306683434536767"}}, "channel_values": {"branch:to:a": null}, "channel_versions": {"a": "00000000000000000000000000000002.0.886024765861672", "__start__": "00000000000000000000000000000002.0.886024765861672", "branch:to:a": "00000000000000000000000000000002.0.886024765861672"}, "updated_channels": ["a", "branch:to:a"]}', '{"step": 0, "source": "loop", "parents": {}, "graph_id": "line"}');
INSERT INTO billing.checkpoints VALUES ('archived', '', '1f206c9a-ea4e-63f9-8000-b619fe3bf930', NULL, NULL, '{"v": 4, "id": "1f206c9a-ea4e-63f9-8000-b619fe3bf930", "ts": "2027-01-02T16:29:29.014456+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.7445986808355775"}}, "channel_values": {"branch:to:a": null}, "channel_versions": {"a": "00000000000000000000000000000002.0.37895334334847997", "__start__": "00000000000000000000000000000002.0.37895334334847997", "branch:to:a": "00000000000000000000000000000002.0.37895334334847997"}, "updated_channels": ["a", "branch:to:a"]}', '{"step": 0, "source": "loop", "parents": {}, "graph_id": "line"}');
INSERT INTO hitl_tui.claims VALUES ('done', NULL, 'bob', 7);
INSERT INTO hitl_tui.claims VALUES ('open', NULL, 'bob', 9);
INSERT INTO hitl_tui.claims VALUES ('archived', NULL, NULL, 10);
INSERT INTO hitl_tui.claims VALUES ('deleted', NULL, 'bob', 12);
INSERT INTO hitl_tui.entries VALUES (1, 'done', 'a4c3ed0dd882234e', 'c85742ae3979f828b15de3e1f63eaf52', '{"pause_id":"a4c3ed0dd882234e","mark":"c85742ae3979f828b15de3e1f63eaf52","thread_id":"done","checkpoint_id":"1f206c9a-d0d1-6bb6-8000-9048c50c7d16","graph":"line","node":"a","decision":"reject","message":"not \u0000 yet","by":"ada","at":"2027-01-02T16:29:27.447297Z","kind":"question","next":["a"],"shown":"ada?","response_schema":null,"paused_at":"2027-01-02T16:29:26.341727Z","inner_checkpoint_id":"1f206c9a-d0d1-6bb6-8000-9048c50c7d16","others":0,"action":{"kind":"resume","value":false,"update":null,"message":"","checkpoint_id":null,"tasks":[]},"sealed":null,"task_id":"340278e4-c17f-6ac8-6b39-2b61465af7a4","slot":0,"ignore":[],"edits":""}', 'finished', '{"detail": "", "ran": ["a", "b", "after"]}');
INSERT INTO hitl_tui.entries VALUES (2, 'open', '2348f9bb5d4e2c54', '50e706b5f33afa022ba2fd7a35bc13c4', '{"pause_id":"2348f9bb5d4e2c54","mark":"50e706b5f33afa022ba2fd7a35bc13c4","thread_id":"open","checkpoint_id":"1f206c9a-dc66-685a-8000-bec106b30374","graph":"line","node":"a","decision":"answer","message":"","by":"ada","at":"2027-01-02T16:29:27.583688Z","kind":"question","next":["a"],"shown":"pay?","response_schema":null,"paused_at":"2027-01-02T16:29:27.556105Z","inner_checkpoint_id":"1f206c9a-dc66-685a-8000-bec106b30374","others":0,"action":{"kind":"resume","value":true,"update":null,"message":"","checkpoint_id":null,"tasks":[]},"sealed":null,"task_id":"cb9cc6ff-418c-459f-2a63-4889928babd0","slot":0,"ignore":[],"edits":""}', NULL, '{"detail": "The runner was killed by signal 9.", "ran": []}');
INSERT INTO hitl_tui.entries VALUES (3, 'done', 'a4c3edc404e4e321', '4c01aaedd6df6b7ed0ec5d9d3ca570ac', '{"pause_id":"a4c3edc404e4e321","mark":"4c01aaedd6df6b7ed0ec5d9d3ca570ac","thread_id":"done","checkpoint_id":"1f206c9a-dd8e-6ed5-8000-ac1e74888fba","graph":"line","node":"a","decision":"reject","message":"not \u0000 yet","by":"bob","at":"2027-01-02T16:29:28.662176Z","kind":"question","next":["a"],"shown":"bob?","response_schema":null,"paused_at":"2027-01-02T16:29:27.677512Z","inner_checkpoint_id":"1f206c9a-dd8e-6ed5-8000-ac1e74888fba","others":0,"action":{"kind":"resume","value":false,"update":null,"message":"","checkpoint_id":null,"tasks":[]},"sealed":null,"task_id":"1e8631c9-5052-87ce-6816-6b9dbb95acff","slot":0,"ignore":[],"edits":""}', 'finished', '{"detail": "", "ran": ["a", "b", "after"]}');
INSERT INTO hitl_tui.entries VALUES (4, 'open', '2348f95ef233541e', 'e89b19c8f5ae4a397921d7fd56bfe483', '{"pause_id":"2348f95ef233541e","mark":"e89b19c8f5ae4a397921d7fd56bfe483","thread_id":"open","checkpoint_id":"1f206c9a-e906-68f7-8000-14061a76a8f5","graph":"line","node":"a","decision":"answer","message":"","by":"bob","at":"2027-01-02T16:29:28.919304Z","kind":"question","next":["a"],"shown":"pay?","response_schema":null,"paused_at":"2027-01-02T16:29:28.879947Z","inner_checkpoint_id":"1f206c9a-e906-68f7-8000-14061a76a8f5","others":0,"action":{"kind":"resume","value":true,"update":null,"message":"","checkpoint_id":null,"tasks":[]},"sealed":null,"task_id":"15d43792-2bcf-2cd9-aacb-f463c6ccfa00","slot":0,"ignore":[],"edits":""}', NULL, '{"detail": "The runner was killed by signal 9.", "ran": []}');
INSERT INTO hitl_tui.entries VALUES (5, 'deleted', '1185f3b39a4b825c', '18f91ef65992d3f03bd09f52d3107add', '{"pause_id":"1185f3b39a4b825c","mark":"18f91ef65992d3f03bd09f52d3107add","thread_id":"deleted","checkpoint_id":"1f206c9a-eaaf-64de-8000-762fa1bf71de","graph":"line","node":"a","decision":"answer","message":"","by":"bob","at":"2027-01-02T16:29:29.089601Z","kind":"question","next":["a"],"shown":"gone?","response_schema":null,"paused_at":"2027-01-02T16:29:29.053923Z","inner_checkpoint_id":"1f206c9a-eaaf-64de-8000-762fa1bf71de","others":0,"action":{"kind":"resume","value":1,"update":null,"message":"","checkpoint_id":null,"tasks":[]},"sealed":null,"task_id":"0feee755-47e8-d168-6408-5f7ca838d824","slot":0,"ignore":[],"edits":""}', 'finished', '{"detail": "", "ran": ["a", "b", "after"]}');
INSERT INTO hitl_tui.format VALUES (1);
INSERT INTO hitl_tui.notes VALUES ('archived', '3056e499fd3f78f05a55b1d3280d5a0c', 'archived', '"ada 2027-01-02T16:29:27.657800+00:00"');
INSERT INTO hitl_tui.notes VALUES ('archived', '618952766b949fdd214af8e13c99f8a0', 'archived', '"bob 2027-01-02T16:29:29.034182+00:00"');
INSERT INTO public.checkpoint_blobs VALUES ('done', '', 'a', '00000000000000000000000000000002.0.5862125854570348', 'msgpack', '\x91a861736b206164613f');
INSERT INTO public.checkpoint_blobs VALUES ('done', '', 'log', '00000000000000000000000000000003.0.5090304632168233', 'msgpack', '\x91a161');
INSERT INTO public.checkpoint_blobs VALUES ('done', '', 'log', '00000000000000000000000000000004.0.6228595360268913', 'msgpack', '\x92a161a162');
INSERT INTO public.checkpoint_blobs VALUES ('done', '', 'log', '00000000000000000000000000000005.0.5884089695264131', 'msgpack', '\x93a161a162a56166746572');
INSERT INTO public.checkpoint_blobs VALUES ('open', '', 'a', '00000000000000000000000000000002.0.4926423519313382', 'msgpack', '\x92a861736b207061793fac6469652d6966206372617368');
INSERT INTO public.checkpoint_blobs VALUES ('archived', '', 'a', '00000000000000000000000000000002.0.6692182560782699', 'msgpack', '\x91aa61736b206c617465723f');
INSERT INTO public.checkpoint_migrations VALUES (0);
INSERT INTO public.checkpoint_migrations VALUES (1);
INSERT INTO public.checkpoint_migrations VALUES (2);
INSERT INTO public.checkpoint_migrations VALUES (3);
INSERT INTO public.checkpoint_migrations VALUES (4);
INSERT INTO public.checkpoint_migrations VALUES (5);
INSERT INTO public.checkpoint_migrations VALUES (6);
INSERT INTO public.checkpoint_migrations VALUES (7);
INSERT INTO public.checkpoint_migrations VALUES (8);
INSERT INTO public.checkpoint_migrations VALUES (9);
INSERT INTO public.checkpoint_writes VALUES ('done', '', '1f206c9a-d0d1-6bb6-8000-9048c50c7d16', '340278e4-c17f-6ac8-6b39-2b61465af7a4', -3, '__interrupt__', 'msgpack', '\x91c75d0293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c7565a46164613fa26964d9203232626166333762356161343766613965376634373430383236656632306566af726573706f6e73655f736368656d61c0', '~__pregel_pull, a');
INSERT INTO public.checkpoint_writes VALUES ('done', '', '1f206c9a-d0d1-6bb6-8000-9048c50c7d16', '340278e4-c17f-6ac8-6b39-2b61465af7a4', -4, '__resume__', 'msgpack', '\x91c2', '~__pregel_pull, a');
INSERT INTO public.checkpoint_writes VALUES ('done', '', '1f206c9a-d0d1-6bb6-8000-9048c50c7d16', '340278e4-c17f-6ac8-6b39-2b61465af7a4', 2, 'log', 'msgpack', '\x91a161', '~__pregel_pull, a');
INSERT INTO public.checkpoint_writes VALUES ('done', '', '1f206c9a-d0d1-6bb6-8000-9048c50c7d16', '340278e4-c17f-6ac8-6b39-2b61465af7a4', 3, 'branch:to:b', 'null', '\x', '~__pregel_pull, a');
INSERT INTO public.checkpoint_writes VALUES ('done', '', '1f206c9a-dbfd-6ad4-8001-a63712fce7fa', 'ca287e05-dcf7-a0b3-3955-c9861f89be15', 0, 'log', 'msgpack', '\x91a162', '~__pregel_pull, b');
INSERT INTO public.checkpoint_writes VALUES ('done', '', '1f206c9a-dbfd-6ad4-8001-a63712fce7fa', 'ca287e05-dcf7-a0b3-3955-c9861f89be15', 1, 'branch:to:after', 'null', '\x', '~__pregel_pull, b');
INSERT INTO public.checkpoint_writes VALUES ('done', '', '1f206c9a-dc20-69c8-8002-3a206df23978', '779a3fd9-1f8c-b384-36ab-2eb47684b486', 0, 'log', 'msgpack', '\x91a56166746572', '~__pregel_pull, after');
INSERT INTO public.checkpoint_writes VALUES ('open', '', '1f206c9a-dc66-685a-8000-bec106b30374', 'cb9cc6ff-418c-459f-2a63-4889928babd0', -3, '__interrupt__', 'msgpack', '\x91c75d0293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c7565a47061793fa26964d9206361613733656362383831613663643335323039616661323862626266323435af726573706f6e73655f736368656d61c0', '~__pregel_pull, a');
INSERT INTO public.checkpoint_writes VALUES ('archived', '', '1f206c9a-dd3d-6d77-8000-d9de554133ac', '4f8fbe3b-51c0-2280-0d93-b85b342d2dda', -3, '__interrupt__', 'msgpack', '\x91c75f0293af6c616e6767726170682e7479706573a9496e7465727275707483a576616c7565a66c617465723fa26964d9203031646364396236386330663638386366373139393934366539323366383561af726573706f6e73655f736368656d61c0', '~__pregel_pull, a');
INSERT INTO public.checkpoints VALUES ('done', '', '1f206c9a-d0d1-6bb6-8000-9048c50c7d16', NULL, NULL, '{"v": 4, "id": "1f206c9a-d0d1-6bb6-8000-9048c50c7d16", "ts": "2027-01-02T16:29:26.342254+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.8472194171749219"}}, "channel_values": {"branch:to:a": null}, "channel_versions": {"a": "00000000000000000000000000000002.0.5862125854570348", "__start__": "00000000000000000000000000000002.0.5862125854570348", "branch:to:a": "00000000000000000000000000000002.0.5862125854570348"}, "updated_channels": ["a", "branch:to:a"]}', '{"step": 0, "source": "loop", "parents": {}, "graph_id": "line"}');
INSERT INTO public.checkpoints VALUES ('done', '', '1f206c9a-dbfd-6ad4-8001-a63712fce7fa', '1f206c9a-d0d1-6bb6-8000-9048c50c7d16', NULL, '{"v": 4, "id": "1f206c9a-dbfd-6ad4-8001-a63712fce7fa", "ts": "2027-01-02T16:29:27.513138+00:00", "versions_seen": {"a": {"branch:to:a": "00000000000000000000000000000002.0.5862125854570348"}, "__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.8472194171749219"}, "__interrupt__": {"a": "00000000000000000000000000000002.0.5862125854570348", "__start__": "00000000000000000000000000000002.0.5862125854570348", "branch:to:a": "00000000000000000000000000000002.0.5862125854570348"}}, "channel_values": {"branch:to:b": null}, "channel_versions": {"a": "00000000000000000000000000000002.0.5862125854570348", "log": "00000000000000000000000000000003.0.5090304632168233", "__start__": "00000000000000000000000000000002.0.5862125854570348", "branch:to:a": "00000000000000000000000000000003.0.5090304632168233", "branch:to:b": "00000000000000000000000000000003.0.5090304632168233"}, "updated_channels": ["branch:to:b", "log"]}', '{"step": 1, "source": "loop", "parents": {}, "graph_id": "line"}');
INSERT INTO public.checkpoints VALUES ('done', '', '1f206c9a-dc20-69c8-8002-3a206df23978', '1f206c9a-dbfd-6ad4-8001-a63712fce7fa', NULL, '{"v": 4, "id": "1f206c9a-dc20-69c8-8002-3a206df23978", "ts": "2027-01-02T16:29:27.527438+00:00", "versions_seen": {"a": {"branch:to:a": "00000000000000000000000000000002.0.5862125854570348"}, "b": {"branch:to:b": "00000000000000000000000000000003.0.5090304632168233"}, "__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.8472194171749219"}, "__interrupt__": {"a": "00000000000000000000000000000002.0.5862125854570348", "__start__": "00000000000000000000000000000002.0.5862125854570348", "branch:to:a": "00000000000000000000000000000002.0.5862125854570348"}}, "channel_values": {"branch:to:after": null}, "channel_versions": {"a": "00000000000000000000000000000002.0.5862125854570348", "log": "00000000000000000000000000000004.0.6228595360268913", "__start__": "00000000000000000000000000000002.0.5862125854570348", "branch:to:a": "00000000000000000000000000000003.0.5090304632168233", "branch:to:b": "00000000000000000000000000000004.0.6228595360268913", "branch:to:after": "00000000000000000000000000000004.0.6228595360268913"}, "updated_channels": ["branch:to:after", "log"]}', '{"step": 2, "source": "loop", "parents": {}, "graph_id": "line"}');
INSERT INTO public.checkpoints VALUES ('done', '', '1f206c9a-dc30-6418-8003-fb6e2a910398', '1f206c9a-dc20-69c8-8002-3a206df23978', NULL, '{"v": 4, "id": "1f206c9a-dc30-6418-8003-fb6e2a910398", "ts": "2027-01-02T16:29:27.533855+00:00", "versions_seen": {"a": {"branch:to:a": "00000000000000000000000000000002.0.5862125854570348"}, "b": {"branch:to:b": "00000000000000000000000000000003.0.5090304632168233"}, "after": {"branch:to:after": "00000000000000000000000000000004.0.6228595360268913"}, "__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.8472194171749219"}, "__interrupt__": {"a": "00000000000000000000000000000002.0.5862125854570348", "__start__": "00000000000000000000000000000002.0.5862125854570348", "branch:to:a": "00000000000000000000000000000002.0.5862125854570348"}}, "channel_values": {}, "channel_versions": {"a": "00000000000000000000000000000002.0.5862125854570348", "log": "00000000000000000000000000000005.0.5884089695264131", "__start__": "00000000000000000000000000000002.0.5862125854570348", "branch:to:a": "00000000000000000000000000000003.0.5090304632168233", "branch:to:b": "00000000000000000000000000000004.0.6228595360268913", "branch:to:after": "00000000000000000000000000000005.0.5884089695264131"}, "updated_channels": ["log"]}', '{"step": 3, "source": "loop", "parents": {}, "graph_id": "line"}');
INSERT INTO public.checkpoints VALUES ('open', '', '1f206c9a-dc66-685a-8000-bec106b30374', NULL, NULL, '{"v": 4, "id": "1f206c9a-dc66-685a-8000-bec106b30374", "ts": "2027-01-02T16:29:27.556605+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.3291661677291139"}}, "channel_values": {"branch:to:a": null}, "channel_versions": {"a": "00000000000000000000000000000002.0.4926423519313382", "__start__": "00000000000000000000000000000002.0.4926423519313382", "branch:to:a": "00000000000000000000000000000002.0.4926423519313382"}, "updated_channels": ["a", "branch:to:a"]}', '{"step": 0, "source": "loop", "parents": {}, "graph_id": "line"}');
INSERT INTO public.checkpoints VALUES ('archived', '', '1f206c9a-dd3d-6d77-8000-d9de554133ac', NULL, NULL, '{"v": 4, "id": "1f206c9a-dd3d-6d77-8000-d9de554133ac", "ts": "2027-01-02T16:29:27.644888+00:00", "versions_seen": {"__input__": {}, "__start__": {"__start__": "00000000000000000000000000000001.0.2458098060777566"}}, "channel_values": {"branch:to:a": null}, "channel_versions": {"a": "00000000000000000000000000000002.0.6692182560782699", "__start__": "00000000000000000000000000000002.0.6692182560782699", "branch:to:a": "00000000000000000000000000000002.0.6692182560782699"}, "updated_channels": ["a", "branch:to:a"]}', '{"step": 0, "source": "loop", "parents": {}, "graph_id": "line"}');
SELECT pg_catalog.setval('hitl_tui.entries_id_seq', 5, true);
ALTER TABLE ONLY billing.checkpoint_blobs
    ADD CONSTRAINT checkpoint_blobs_pkey PRIMARY KEY (thread_id, checkpoint_ns, channel, version);
ALTER TABLE ONLY billing.checkpoint_migrations
    ADD CONSTRAINT checkpoint_migrations_pkey PRIMARY KEY (v);
ALTER TABLE ONLY billing.checkpoint_writes
    ADD CONSTRAINT checkpoint_writes_pkey PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id, idx);
ALTER TABLE ONLY billing.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id);
ALTER TABLE ONLY hitl_tui.claims
    ADD CONSTRAINT claims_pkey PRIMARY KEY (thread_id);
ALTER TABLE ONLY hitl_tui.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY hitl_tui.notes
    ADD CONSTRAINT notes_pkey PRIMARY KEY (thread_id, mark, name);
ALTER TABLE ONLY public.checkpoint_blobs
    ADD CONSTRAINT checkpoint_blobs_pkey PRIMARY KEY (thread_id, checkpoint_ns, channel, version);
ALTER TABLE ONLY public.checkpoint_migrations
    ADD CONSTRAINT checkpoint_migrations_pkey PRIMARY KEY (v);
ALTER TABLE ONLY public.checkpoint_writes
    ADD CONSTRAINT checkpoint_writes_pkey PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id, idx);
ALTER TABLE ONLY public.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id);
CREATE INDEX checkpoint_blobs_thread_id_idx ON billing.checkpoint_blobs USING btree (thread_id);
CREATE INDEX checkpoint_writes_thread_id_idx ON billing.checkpoint_writes USING btree (thread_id);
CREATE INDEX checkpoints_thread_id_idx ON billing.checkpoints USING btree (thread_id);
CREATE INDEX claims_by_turn ON hitl_tui.claims USING btree (turn);
CREATE INDEX claims_held ON hitl_tui.claims USING btree (lease) WHERE (lease IS NOT NULL);
CREATE INDEX entries_by_thread ON hitl_tui.entries USING btree (thread_id, mark, outcome);
CREATE INDEX checkpoint_blobs_thread_id_idx ON public.checkpoint_blobs USING btree (thread_id);
CREATE INDEX checkpoint_writes_thread_id_idx ON public.checkpoint_writes USING btree (thread_id);
CREATE INDEX checkpoints_thread_id_idx ON public.checkpoints USING btree (thread_id);
