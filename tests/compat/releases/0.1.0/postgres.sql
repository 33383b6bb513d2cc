SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.agents (
    id text NOT NULL,
    public_key text NOT NULL,
    registered_at bigint NOT NULL,
    effects bigint DEFAULT 0 NOT NULL,
    delegation text
);
CREATE TABLE public.api_keys (
    id text NOT NULL,
    name text NOT NULL,
    key_hash text NOT NULL,
    created_at bigint NOT NULL,
    revoked_at bigint
);
CREATE TABLE public.audit_cuts (
    writer text NOT NULL,
    seq bigint NOT NULL,
    hash text NOT NULL,
    signature text NOT NULL
);
CREATE TABLE public.audit_heads (
    writer text NOT NULL,
    seq bigint NOT NULL,
    hash text NOT NULL,
    signature text NOT NULL
);
CREATE TABLE public.audit_records (
    writer text NOT NULL,
    seq bigint NOT NULL,
    at bigint NOT NULL,
    thread text,
    body text NOT NULL,
    hash text NOT NULL
);
CREATE TABLE public.budget_accounts (
    account_key text NOT NULL,
    account text NOT NULL
);
CREATE TABLE public.budget_steps (
    step_key text NOT NULL,
    thread_key text NOT NULL,
    step text NOT NULL,
    bill text
);
CREATE TABLE public.claims (
    call_key text NOT NULL,
    args_hash text NOT NULL,
    challenge text NOT NULL,
    signed_by text NOT NULL,
    answers integer NOT NULL,
    state text NOT NULL,
    attempt integer NOT NULL,
    holder text NOT NULL,
    deadline bigint NOT NULL,
    claimed_at bigint NOT NULL,
    parsed text,
    result text,
    grant_id text,
    grant_use integer
);
CREATE TABLE public.delegations (
    id text NOT NULL,
    agent text NOT NULL,
    agent_key text NOT NULL,
    policy text NOT NULL,
    request text NOT NULL,
    state text NOT NULL,
    issued_at bigint NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE public.grants (
    id text NOT NULL,
    scope text NOT NULL,
    document text NOT NULL,
    approvals text NOT NULL,
    calls integer NOT NULL,
    used integer NOT NULL,
    expires_at bigint NOT NULL,
    revoked_at bigint
);
CREATE TABLE public.invitations (
    token_hash text NOT NULL,
    person text NOT NULL,
    role text NOT NULL,
    invited_by text NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE public.marked_memories (
    item text NOT NULL
);
CREATE TABLE public.marks (
    thread_key text NOT NULL,
    mark text NOT NULL,
    findings text NOT NULL,
    strikes integer NOT NULL
);
CREATE TABLE public.migrations (
    version integer NOT NULL,
    applied_at bigint NOT NULL
);
CREATE TABLE public.passkeys (
    id text NOT NULL,
    person text NOT NULL,
    public_key text NOT NULL,
    created_at bigint NOT NULL,
    removed_at bigint
);
CREATE TABLE public.people (
    name text NOT NULL,
    role text NOT NULL
);
CREATE TABLE public.policies (
    id text NOT NULL,
    name text NOT NULL,
    rules text NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE public.requests (
    id text NOT NULL,
    call_key text NOT NULL,
    agent text NOT NULL,
    intent text NOT NULL,
    challenge text NOT NULL,
    input_hash text NOT NULL,
    why text NOT NULL,
    terms text NOT NULL,
    status text NOT NULL,
    approvals text NOT NULL,
    expires_at bigint NOT NULL,
    grant_document text,
    origins text,
    answers integer
);
CREATE TABLE public.sessions (
    token_hash text NOT NULL,
    passkey text NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE public.settings (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE public.spent_proofs (
    nonce text NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE public.usage (
    counter text NOT NULL,
    at bigint NOT NULL,
    total text NOT NULL,
    needed_until bigint
);
CREATE TABLE public.wire_challenges (
    challenge text NOT NULL,
    purpose text NOT NULL,
    body text NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE public.wire_signals (
    id text NOT NULL,
    body text NOT NULL,
    agent text,
    delegation text,
    passkey text,
    consumed_at bigint,
    expires_at bigint NOT NULL
);
INSERT INTO public.agents VALUES ('worker', 'K_6x99N8vrDfyzoRb6vHEYnbLCjSMYzDkH7e-3n2ers', 1798912094433, 10, 'del_bcf20406194c6318');
INSERT INTO public.api_keys VALUES ('key_c306a714b27e72d9', 'workers', '4yXxRYFUwW--AYKEPQUBCkpXGMpBVeE4vVXyv0wS520', 1798912095584, NULL);
INSERT INTO public.audit_heads VALUES ('8de6f333-ed55-41d8-ba44-11b7e9648be5', 1, 'uWUAu7oEgE7ezVDf20DuecWtr6mjuRIfnezgvCzyaLY', 'jTc-O-8Txrmcqtq-KdR5l7QZCQ4qan3_MfrAgi2v8nqNVaLgY-rNO-_5Hkp87rQxymEJu2FXnJKiiPWciTj_CQ');
INSERT INTO public.audit_heads VALUES ('7e1201d6-89b9-4920-8d9e-f68a7d7a73da', 1, 'oz2f9V2IBQ0Cv7hm4F9Wnt4Gov-fCkO2UBnNKfyR_P8', 'EZFGuDvHVu_CwdKYyipf5Pl6hhBEdSiTC9zalg7dokXhchSHTPPtBuzBg2E_VE96bjQwbAQQBceivl5dcgeACQ');
INSERT INTO public.audit_heads VALUES ('80091a2d-c33b-43af-9264-f65685165361', 1, '_BOrBkua__uM4ht6dqcQCTFhWqT_Nd38Xoxm4M1Ivsk', 'q-Q3Kbu-j9Y3F-NxNhrQLy5on3JuZnRteVuD2-xrhkaVa8LzCr4MWcOUDb9dfAQmA8OiBYUKjoULAQw50AcwAg');
INSERT INTO public.audit_heads VALUES ('cf3ea13a-5fe4-43f0-9d7b-aac2b64c0fea', 1, 'I_bOqscnCBss27tJ-dtJlD-Zi3og5wNYwbeZvpKCUqA', 'amqDPaogtG84XhXDzANEYwrPfbVnqVdRkbWSOKiooGWgH542CXbAbI6JtMn-JFrUxYw0o0qG8gf6Qfk9AnXhCQ');
INSERT INTO public.audit_heads VALUES ('841f45c9-44b9-4c14-a911-13b7a73be57d', 1, 'dObQUXrcU4K-eVO_YEinXua7-cFG2gmsCQtYHXhGZYw', 'o8FVOkbi4XaStlrLa5TWRt00BQEYbhwEWltwCGnVe3xTbxT0pl09H_Vr0lGS0tbUHay_coe4scT1oc43B34dDw');
INSERT INTO public.audit_heads VALUES ('3220cdfd-cab4-4827-8c18-72ff596670d0', 1, 'jTu1Uo3XyekCLOYeKIRptVLRWD4jRKnUo7HiQe7NFjE', 'OxShMylJx7EJdZXXmSUfr-MwirQDLK2HjElGz2YfTeAkfZ41BNxq9_gwfCdQr_wSZLiA3O5ivRvdrvqymakGAg');
INSERT INTO public.audit_heads VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 37, 'Lzfb8gay-gtp2AjR-gK8UuQgoIYc2dwKlFQqeUDNVwg', 'mSFfqxFkVd53GwkgBhmHVwJJsrex1sM8XQIkFTk6mgu4KFf9GJ6enQl1o0SoO5jx6pwrODaFrcnw3caiBEPhCQ');
INSERT INTO public.audit_records VALUES ('8de6f333-ed55-41d8-ba44-11b7e9648be5', 1, 1798912091507, NULL, '{"at":1798912091507,"kind":"administered","action":"person.invite","subject":"administrator","by":"(store owner)","details":{"role":"administrator"}}', 'uWUAu7oEgE7ezVDf20DuecWtr6mjuRIfnezgvCzyaLY');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 1, 1798912091707, NULL, '{"at":1798912091707,"kind":"enrolled","passkey":{"id":"YLlbNnQ3LAymJ6d1742KxHsM2o153oXH6XvU5BnBtk0","publicKey":"pQECAyYgASFYIDQinYKXpY8DcLmQ876fnQg0q_YYY0MESbrDRmkCaCRYIlggSmaEAY0kuFlPyQ_pH3tyq3-TcpMXLT7hNhzEYJ03XwA","person":"administrator"}}', 'NcuG1lTNvbtv_ebhlYNuGSFcJIrFUhv5VPFJS6IpZic');
INSERT INTO public.audit_records VALUES ('7e1201d6-89b9-4920-8d9e-f68a7d7a73da', 1, 1798912093052, NULL, '{"at":1798912093052,"kind":"administered","action":"person.invite","subject":"operator","by":"(store owner)","details":{"role":"approver"}}', 'oz2f9V2IBQ0Cv7hm4F9Wnt4Gov-fCkO2UBnNKfyR_P8');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 2, 1798912093125, NULL, '{"at":1798912093125,"kind":"enrolled","passkey":{"id":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","publicKey":"pQECAyYgASFYIMYY1n3NGXpslXLZQGzb9zpRjckmm7Dze6uPiU2yALm6IlggmEjQvha8o8YYD1_RQ8P4zZuRiddD8CZaVTxCaEYKnjI","person":"operator"}}', 'OMH1wTiszI2uCDqSwnE6bV4Nhm4txJvW22Gtzom8u0c');
INSERT INTO public.audit_records VALUES ('80091a2d-c33b-43af-9264-f65685165361', 1, 1798912094434, NULL, '{"at":1798912094434,"kind":"administered","action":"agent.register","subject":"worker","by":"(store owner)","details":{"publicKey":"K_6x99N8vrDfyzoRb6vHEYnbLCjSMYzDkH7e-3n2ers"}}', '_BOrBkua__uM4ht6dqcQCTFhWqT_Nd38Xoxm4M1Ivsk');
INSERT INTO public.audit_records VALUES ('cf3ea13a-5fe4-43f0-9d7b-aac2b64c0fea', 1, 1798912095584, NULL, '{"at":1798912095584,"kind":"administered","action":"api_key.create","subject":"key_c306a714b27e72d9","by":"(store owner)","details":{"name":"workers"}}', 'I_bOqscnCBss27tJ-dtJlD-Zi3og5wNYwbeZvpKCUqA');
INSERT INTO public.audit_records VALUES ('841f45c9-44b9-4c14-a911-13b7a73be57d', 1, 1798912096775, NULL, '{"at":1798912096775,"kind":"administered","action":"policy.create","subject":"pol_455cff7ae331a554","by":"(store owner)","details":{"name":"small payments","rules":{"maxAmountPerAction":1000}}}', 'dObQUXrcU4K-eVO_YEinXua7-cFG2gmsCQtYHXhGZYw');
INSERT INTO public.audit_records VALUES ('3220cdfd-cab4-4827-8c18-72ff596670d0', 1, 1798912098356, '"delegations"', '{"at":1798912098356,"kind":"requested","agent":"callseal service","thread":"delegations","request":"e9a574f8b41ee1a44ddbc9464258610b","intent":{"version":"callseal.intent.v1","agent":"callseal service","thread":"delegations","task":"del_bcf20406194c6318","tool":"delegate","args":{"agent":"worker","agentKey":"K_6x99N8vrDfyzoRb6vHEYnbLCjSMYzDkH7e-3n2ers","rules":{"maxAmountPerAction":1000},"until":"2027-02-01T17:48:18.247Z"},"policy":"pol_455cff7ae331a554","nonce":"QfP6s1SjuYlqfFhMbPSk8IrmaOO-nQvTih6aGDK0hE8","expiresAt":"2027-01-03T17:48:18.351Z"},"why":"(store owner) proposes that this agent may sign its own calls within these rules."}', 'jTu1Uo3XyekCLOYeKIRptVLRWD4jRKnUo7HiQe7NFjE');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 3, 1798912098423, '"delegations"', '{"at":1798912098423,"kind":"approved","agent":"callseal service","thread":"delegations","request":"e9a574f8b41ee1a44ddbc9464258610b","challenge":"sJvTiTvfvi33wgh7t-8G7dGF_zvTx-KrYyJva_y_ksw","approval":{"person":"administrator","origin":"http://localhost:46767","assertion":{"id":"YLlbNnQ3LAymJ6d1742KxHsM2o153oXH6XvU5BnBtk0","rawId":"YLlbNnQ3LAymJ6d1742KxHsM2o153oXH6XvU5BnBtk0","type":"public-key","response":{"clientDataJSON":"eyJ0eXBlIjoid2ViYXV0aG4uZ2V0IiwiY2hhbGxlbmdlIjoic0p2VGlUdmZ2aTMzd2doN3QtOEc3ZEdGX3p2VHgtS3JZeUp2YV95X2tzdyIsIm9yaWdpbiI6Imh0dHA6Ly9sb2NhbGhvc3Q6NDY3NjcifQ","authenticatorData":"SZYN5YgOjGh0NBcPZHZgW4_krrmihjLHmVzzuoMdl2MFAAAAAA","signature":"MEUCIE-yUDG7du_CPw7hPdKYDQlRwLg-ghHplNpCIITTqNKHAiEA50DT9NjPq74lPZ1wOeejr3CFblYrqa5SFybn0KyPnnw"},"clientExtensionResults":{}}}}', 'nwjplPANqyEGXeRbuscJBlji3RWfw0NEfJVSII4PU-4');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 4, 1798912098426, NULL, '{"at":1798912098426,"kind":"administered","action":"delegation.grant","subject":"del_bcf20406194c6318","by":"administrator","details":{"agent":"worker","request":"e9a574f8b41ee1a44ddbc9464258610b"}}', 'ysrmNVyi0ab_J7kmZFSb1SjXVRtQyxQOH0DodliSSyw');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 5, 1798912098629, '"createSecuredAgent-paused"', '{"at":1798912098629,"kind":"requested","agent":"worker","thread":"createSecuredAgent-paused","request":"55801786392e3ec6bd0e173dd6d248d4","intent":{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-paused","task":"XPuvogJUNkaf-2cackea8bgT6RB4kWVN7khLZubsS00/0/0","tool":"pay","args":{"amount":500},"policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","nonce":"E5sd1ZGXlC53Vc6SOdQTJYEfVF_sjs43tQXdfJ9T2K8","expiresAt":"2027-01-02T18:48:18.588Z"},"why":"To run without a person''s approval, \"amount\" must be a number of at most 100."}', 'EMZ4MHMSBGp3usmHctRqhlgmK-C2pm2A_CKQApwGjAM');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 6, 1798912098679, '"createSecuredAgent-parallel"', '{"at":1798912098679,"kind":"requested","agent":"worker","thread":"createSecuredAgent-parallel","request":"1dfc11df5e62a6f3560a6b3d56d3881a","intent":{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-parallel","task":"jxbtZgqGgCjqzRne7OyS69fxzKJoSg4XxCbA9HS8j2k/0/0","tool":"pay","args":{"amount":501},"policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","nonce":"0Cey6fsr3yR__VPfYbEmnRcqnxG7x0pg9Bxnw8DPFz0","expiresAt":"2027-01-02T18:48:18.666Z"},"why":"To run without a person''s approval, \"amount\" must be a number of at most 100."}', 'y80XFsDuWtGrGciryX_XxBVqIl8LQJ6HsEVNi7vg1Jw');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 7, 1798912098701, '"createSecuredAgent-parallel"', '{"at":1798912098701,"kind":"requested","agent":"worker","thread":"createSecuredAgent-parallel","request":"52736c2c2fe1bde761a5d8515b37148d","intent":{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-parallel","task":"9ynXvtUCqVl_P6rpVNxNnLDyL9qvwjc08vfkarmud88/0/0","tool":"pay","args":{"amount":502},"policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","nonce":"4ehKr3XrdG1pippeVA8bszC88ICylMTbkqXeJd-yGyc","expiresAt":"2027-01-02T18:48:18.690Z"},"why":"To run without a person''s approval, \"amount\" must be a number of at most 100."}', '4NWw2kRwzVlbJ8cbA5ni9X2eamHHDk56SyjsmGZP5zs');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 8, 1798912098754, '"createSecuredAgent-nested"', '{"at":1798912098754,"kind":"authorized","agent":"worker","thread":"createSecuredAgent-nested","receipt":{"version":"callseal.receipt.v1","challenge":"U0747dVyWmJHuM3izy9jzOK9I6du1ce4wbxOHdSySS0","agentKey":"K_6x99N8vrDfyzoRb6vHEYnbLCjSMYzDkH7e-3n2ers","agentSignature":"PsE9KBT5T1oEw1oWwXqzJxk4rAihMi7ph8zS4dTTWDvkZGlTAzRXu3E_HX3x6MQK2P2FO-lsROesIVo7F53uBg","approvals":[],"verifiedAt":"2027-01-02T17:48:18.753Z","signature":"91vwGcB1hnFoakOnzivEdRhay78JgZjqDGGM9bLDCgI6GJx95huT3cjElnMv6DycWFpSz5sxgX_hxNlRONw7Cg","intent":{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-nested","task":"tXgJ4O8W-Anl1a1PAhsmhmAQpT0i0jmOyslzi2vnwaY/0/0","tool":"delegate","args":{"amount":503},"policy":"CEZEi1zwizJlocHblvRPfkxW2VZ_A52W51QUvPxWdPw","nonce":"mu4PPrQXP0tRlSKvuITIQMbdsF56bX0bPvrrfpzD7Qk","expiresAt":"2027-01-02T17:49:18.730Z"}}}', '8_oLnzfc5g0zxnkC4O06VlodPwBDdhk60Kf2VbqJt94');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 9, 1798912098778, '"createSecuredAgent-paused"', '{"at":1798912098778,"thread":"createSecuredAgent-paused","task":"XPuvogJUNkaf-2cackea8bgT6RB4kWVN7khLZubsS00/0/0","tool":"pay","argsHash":"B4BJGAPXoISKomLjRtixo9fPox_nZVlI3gNOx8EPhNA","policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","verdict":"passkey","reason":"outside_auto_approve","outcome":"paused","kept":{"args":{"amount":500},"verdict":"passkey","kind":"closure","risk":"write"},"ms":184.331,"kind":"call","agent":"worker"}', '117Nyo8CQMWwb5nayh9j8saUoGpXT92eDLB0Aur21Ng');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 10, 1798912098778, '"createSecuredAgent-parallel"', '{"at":1798912098778,"thread":"createSecuredAgent-parallel","task":"jxbtZgqGgCjqzRne7OyS69fxzKJoSg4XxCbA9HS8j2k/0/0","tool":"pay","argsHash":"6ivX3B4VhJuuxJBQCoN89Xi1xmRJBEpXoc5Wv7IA904","policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","verdict":"passkey","reason":"outside_auto_approve","outcome":"paused","kept":{"args":{"amount":501},"verdict":"passkey","kind":"closure","risk":"write"},"ms":20.875,"kind":"call","agent":"worker"}', 'SGDysU9VTSmrLEsdRe3Ga9c7_Puqay7PpqRSJw4WOGY');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 11, 1798912098778, '"createSecuredAgent-parallel"', '{"at":1798912098778,"thread":"createSecuredAgent-parallel","task":"9ynXvtUCqVl_P6rpVNxNnLDyL9qvwjc08vfkarmud88/0/0","tool":"pay","argsHash":"pUU3zxGXxHwskUTRsW6C77VoRSAzdZDF3xGYeur6yBs","policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","verdict":"passkey","reason":"outside_auto_approve","outcome":"paused","kept":{"args":{"amount":502},"verdict":"passkey","kind":"closure","risk":"write"},"ms":42.188,"kind":"call","agent":"worker"}', 'OzRSLwQTeNzm3C5S8k9-HcjDHjK39Ujgi8kLPAawsYE');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 12, 1798912098834, '"createSecuredAgent-nested"', '{"at":1798912098834,"kind":"requested","agent":"worker","thread":"createSecuredAgent-nested","request":"6dcb0b4f345a77ea93fdf190ad21ca91","intent":{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-nested","task":"mbbhy8mf5nyiGeY2_Fv8GaJWlu60uRdBMa-Yc0MZHYo/0/0","tool":"pay","args":{"amount":503},"policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","nonce":"1jxW-JkG9kpDO-Jqu9P3pPuCTZ71yZn-DpsSha4emyY","expiresAt":"2027-01-02T18:48:18.809Z"},"why":"To run without a person''s approval, \"amount\" must be a number of at most 100."}', 'CgsBoNj9rOA8Y6VqSW1uI53bqccADbkz0eX9JgxOmXc');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 13, 1798912098862, '"createSecuredAgent-nested"', '{"at":1798912098862,"thread":"createSecuredAgent-nested","task":"tXgJ4O8W-Anl1a1PAhsmhmAQpT0i0jmOyslzi2vnwaY/0/0","tool":"delegate","argsHash":"vu-8B2rRighFjb8Di2pyu2mK5R6-XGm1cAn_NvfzIaY","policy":"CEZEi1zwizJlocHblvRPfkxW2VZ_A52W51QUvPxWdPw","verdict":"agent","reason":"signature_required","outcome":"paused","challenge":"U0747dVyWmJHuM3izy9jzOK9I6du1ce4wbxOHdSySS0","runner":"inProcess","kept":{"args":{"amount":503},"verdict":"agent","kind":"closure","risk":"write"},"ms":119.185,"kind":"call","agent":"worker"}', '649egKHCLXlk8IQgHaz9YfaCHs50hvYOvitxy-Kkw5A');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 14, 1798912098904, '"createSecuredAgent-approved"', '{"at":1798912098904,"kind":"requested","agent":"worker","thread":"createSecuredAgent-approved","request":"3d2b9056e7dab83bbef8621741d302d1","intent":{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-approved","task":"kx-yMzFZtMZBo_KjKbuf1qPrrvKiXHi8Yvm4Aw9Zb1g/0/0","tool":"pay","args":{"amount":504},"policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","nonce":"_ZyYEekpp2xdmBZs3SujLmqlLoQfFdbkfPdmx85Q36Y","expiresAt":"2027-01-02T18:48:18.887Z"},"why":"To run without a person''s approval, \"amount\" must be a number of at most 100."}', 'NyTtv1fNQKj25yIm6mlPXRRfmi804icEwV3DvNxpOeo');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 15, 1798912098947, '"createSecuredAgent-nested"', '{"at":1798912098947,"thread":"createSecuredAgent-nested","task":"mbbhy8mf5nyiGeY2_Fv8GaJWlu60uRdBMa-Yc0MZHYo/0/0","tool":"pay","argsHash":"vu-8B2rRighFjb8Di2pyu2mK5R6-XGm1cAn_NvfzIaY","policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","verdict":"passkey","reason":"outside_auto_approve","outcome":"paused","kept":{"args":{"amount":503},"verdict":"passkey","kind":"closure","risk":"write"},"ms":39.733,"kind":"call","agent":"worker"}', 'sZ_VMxkNupg51sPdYMIYJIpcMs7vrCqEvHSK3OdTXss');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 16, 1798912098947, '"createSecuredAgent-approved"', '{"at":1798912098947,"thread":"createSecuredAgent-approved","task":"kx-yMzFZtMZBo_KjKbuf1qPrrvKiXHi8Yvm4Aw9Zb1g/0/0","tool":"pay","argsHash":"McbGmEdj00kKnaqi1iL-X2lNFElIJwF9_zYPdSI6rSs","policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","verdict":"passkey","reason":"outside_auto_approve","outcome":"paused","kept":{"args":{"amount":504},"verdict":"passkey","kind":"closure","risk":"write"},"ms":33.472,"kind":"call","agent":"worker"}', 'j6FKAbI75GCPuHXYVO5C2QAx6xXM4T_2uPf_MItaZIY');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 17, 1798912098955, '"createSecuredAgent-approved"', '{"at":1798912098955,"kind":"approved","agent":"worker","thread":"createSecuredAgent-approved","request":"3d2b9056e7dab83bbef8621741d302d1","challenge":"6Z0pPnxH3PKBau-nTgKruZ0670mKH-En3IHohxapsQ8","approval":{"person":"operator","origin":"http://localhost:46767","assertion":{"id":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","rawId":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","type":"public-key","response":{"clientDataJSON":"eyJ0eXBlIjoid2ViYXV0aG4uZ2V0IiwiY2hhbGxlbmdlIjoiNlowcFBueEgzUEtCYXUtblRnS3J1WjA2NzBtS0gtRW4zSUhvaHhhcHNROCIsIm9yaWdpbiI6Imh0dHA6Ly9sb2NhbGhvc3Q6NDY3NjcifQ","authenticatorData":"SZYN5YgOjGh0NBcPZHZgW4_krrmihjLHmVzzuoMdl2MFAAAAAA","signature":"MEYCIQDZBFVqbOMngpPI5TYzL_l-efL--EcyeKmoQUQsKmxnIAIhAPXHDuz0s-Ok6APtVEGX91OZfSrCEGyFwCqbMkTBDu7F"},"clientExtensionResults":{}}}}', 'o8roG-R8o6AH_imyh75ZadbvLGDTwB9fEtPZCs47v44');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 18, 1798912098990, '"createSecuredAgent-finished"', '{"at":1798912098990,"kind":"authorized","agent":"worker","thread":"createSecuredAgent-finished","receipt":{"version":"callseal.receipt.v1","challenge":"XhUHqwzyzcrtlEQoy0SlQKhPal7mDRpejReTMgqeDKQ","agentKey":"K_6x99N8vrDfyzoRb6vHEYnbLCjSMYzDkH7e-3n2ers","agentSignature":"utRaGksXmdhiVFryXK38ckE03EuQU2HFDy9dM0Ogn4KuiJdtmiUxO7o8GMh28LIjgVUKaesJxdeVhqJdFRY8CQ","approvals":[],"verifiedAt":"2027-01-02T17:48:18.989Z","signature":"vfC3z3D5R28RV-ERSes0oxfroUrxRqEiDhU6ROC0-hzz3n9S8GGjnXxttxxtB68bCnPezTTDPz80ezveUsLRAQ","intent":{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-finished","task":"WxF4lLRvihjyLrYyc-VhtkY_43NW0PYb3TMD5yduN3c/0/0","tool":"pay","args":{"amount":5},"policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","nonce":"azmpniWdrLpzypfdsJ8ssixvOILpLSKq7voxRK-78Bw","expiresAt":"2027-01-02T17:49:18.980Z"}}}', 'bmv55ouHzCo4ifa3ZLHByfQ22T5jRyEYtn9vjNveVNc');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 19, 1798912099004, '"createSecuredAgent-finished"', '{"at":1798912099004,"thread":"createSecuredAgent-finished","task":"WxF4lLRvihjyLrYyc-VhtkY_43NW0PYb3TMD5yduN3c/0/0","tool":"pay","argsHash":"foTL8PenySwDcFhmXWYVL464WAqyU05SyHe8zOucx78","policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","verdict":"agent","reason":"signature_required","outcome":"ran","challenge":"XhUHqwzyzcrtlEQoy0SlQKhPal7mDRpejReTMgqeDKQ","resultHash":"rNjBg4LML5UYkJ1_qSkLy7HxrlOlAB6nY3IFiRLpdL4","runner":"inProcess","kept":{"args":{"amount":5},"verdict":"agent","kind":"closure","risk":"write"},"ms":21.22,"kind":"call","agent":"worker"}', '8SpWBeb92TGFmGDyeAo_rilBUomhqsHzDhMOfMT7Jek');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 20, 1798912099068, '"createSecuredAgent-window"', '{"at":1798912099068,"kind":"authorized","agent":"worker","thread":"createSecuredAgent-window","receipt":{"version":"callseal.receipt.v1","challenge":"3IClohgvF5G1STJu0B7mpklgwbzvWDaJODBpo4MDyHI","agentKey":"K_6x99N8vrDfyzoRb6vHEYnbLCjSMYzDkH7e-3n2ers","agentSignature":"C3K0g7MhmyUxdRtrzzxF4t2XYDdrp2tN-qYZgj6D_PqaKqkwmbxKR6KA0edFxNKbNWx2wVceurw4-SAzIqBwCQ","approvals":[],"verifiedAt":"2027-01-02T17:48:19.065Z","signature":"ngNSHJHg8PEkCD5utxuZtObBl-YDiJofaD01RZPlpN_lP8RuBAFPhrpTkzG-tUX8-ygqr2iwGQ9T4MglsFfCBw","intent":{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-window","task":"QEfn_YCzK7XI6aQjZ0b1KwD_Y__OCebtf4Lzr78JChM/0/0","tool":"top_up","args":{"amount":60},"policy":"sva53o-U_8yGsWqRnHL8ZsiZm59-fPv68R2NMYWAMx8","nonce":"N_78d7z3Pjjtg87wzBuluncMWwRrHzRCeEspcJcz_PY","expiresAt":"2027-01-02T17:49:19.057Z"}}}', 'jgGyC4b2FsLXUhy4tWF8I-qK_YxiqhnRBKtO0DRSJOs');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 21, 1798912099080, '"createSecuredAgent-window"', '{"at":1798912099080,"thread":"createSecuredAgent-window","task":"QEfn_YCzK7XI6aQjZ0b1KwD_Y__OCebtf4Lzr78JChM/0/0","tool":"top_up","argsHash":"CjoJH7D-F0DCSWlXq8HHmMmlBtPONAZvgkPgqCdCpkU","policy":"sva53o-U_8yGsWqRnHL8ZsiZm59-fPv68R2NMYWAMx8","verdict":"agent","reason":"signature_required","outcome":"ran","challenge":"3IClohgvF5G1STJu0B7mpklgwbzvWDaJODBpo4MDyHI","resultHash":"XdBv_FAOl9QDp-7BW0a3la_8L1Z8Lwholb8a_QJY33U","runner":"inProcess","kept":{"args":{"amount":60},"verdict":"agent","kind":"closure","risk":"write"},"ms":23.783,"kind":"call","agent":"worker"}', 'YN4iA2Fn8mcXgO6LIt10n_pVbGhXE8x6Ca8SZ127V-o');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 22, 1798912099126, '"createSecuredAgent-marked"', '{"at":1798912099126,"kind":"marked","agent":"worker","thread":"createSecuredAgent-marked","tool":"inbox"}', 'CudRTnlMluzbMI9ioxDKbz3FSnVse6kQUi-Lqpgj_2o');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 23, 1798912099181, '"createSecuredAgent-rejected"', '{"at":1798912099181,"kind":"requested","agent":"worker","thread":"createSecuredAgent-rejected","request":"71a43a2f31c1dd7815b78449b252958a","intent":{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-rejected","task":"45VdjjVgrsPzYwBD9m3O2Y2MsqOEG_HVptOZyJ9xieY/0/0","tool":"pay","args":{"amount":505},"policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","nonce":"uBdFxj8tkdKvfJTDXRbcvSwT3HR396fWyDn7BMsdeQE","expiresAt":"2027-01-02T18:48:19.164Z"},"why":"To run without a person''s approval, \"amount\" must be a number of at most 100."}', 'OzpT-ZNoBuKjeff9-chUyH6zxunQFsV5slYGjW5Iwjw');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 24, 1798912099198, '"createSecuredAgent-rejected"', '{"at":1798912099198,"kind":"rejected","agent":"worker","thread":"createSecuredAgent-rejected","request":"71a43a2f31c1dd7815b78449b252958a","by":"approval page"}', '8Lv_FQtIpyu3Qug7WcKx3A-f-JKczT1mAJsrFx0OBAw');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 25, 1798912099238, '"createSecuredAgent-marked"', '{"at":1798912099238,"thread":"createSecuredAgent-marked","task":"-AIZOwSPuhl4tS3-pnpyPI0NNuBLH5kp5NaKKL3w0iU/0/0","tool":"inbox","argsHash":"RBNvo1WzZ4oRRq0W9-hknpT7T8If536DEMBg9hyq_4o","policy":"0KAxQxXBLBobW7qtTAFYff3IqLcBy7mVSFMD9qurrkM","verdict":"allow","reason":"allowed","outcome":"ran","resultHash":"DEyAzRtcPothB0CRLr0MlkcNaDUkkf-XNDNe0ew7rmI","runner":"inProcess","kept":{"args":{},"verdict":"allow","kind":"closure","risk":"read"},"ms":22.753,"kind":"call","agent":"worker"}', 'u4gw2kyonq13bCfxzrZiBcC3LxIv767mHoj773ri8ic');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 26, 1798912099238, '"createSecuredAgent-rejected"', '{"at":1798912099238,"thread":"createSecuredAgent-rejected","task":"45VdjjVgrsPzYwBD9m3O2Y2MsqOEG_HVptOZyJ9xieY/0/0","tool":"pay","argsHash":"fJLxAgPzGTYTHCDlqcGkp06CFodIHP0GrD3zOXRFqnQ","policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","verdict":"passkey","reason":"outside_auto_approve","outcome":"paused","kept":{"args":{"amount":505},"verdict":"passkey","kind":"closure","risk":"write"},"ms":30.896,"kind":"call","agent":"worker"}', 'txF0V0YHR2a3_92W1GgoDSxUbpRoqrEefa6yh_BfJNo');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 27, 1798912099248, '"createSecuredAgent-granted"', '{"at":1798912099248,"kind":"requested","agent":"worker","thread":"createSecuredAgent-granted","request":"7545424bb0e5a68853dc08450bc9e3e7","intent":{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-granted","task":"8KOp_58scpZuBqUPgfsQcV2e-Qa8--BSIJ79z-g0Lls/0/0","tool":"save","args":{"path":"/workspace/notes/a"},"policy":"hw4HBFrIRZhL4jD_XxWrLXyMT8TDEaG6t9BK980QxTc","nonce":"UJNusvkv7TKgyfheZj9nF-7MbtvGx5s0ZanLLbblfqk","expiresAt":"2027-01-02T18:48:19.232Z"},"why":"The policy says that a person must approve each call."}', '2IoLxMZCSl8qvvdK_CTs63yc-fCBg0Jz98q5qx-ADHc');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 28, 1798912099287, '"createSecuredAgent-granted"', '{"at":1798912099287,"kind":"approved","agent":"worker","thread":"createSecuredAgent-granted","request":"7545424bb0e5a68853dc08450bc9e3e7","challenge":"Xtc1K5BW-ZbS9a7ZlfvaU4FoMXD9V9VzORzR5v-kWCQ","approval":{"person":"operator","origin":"http://localhost:46767","assertion":{"id":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","rawId":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","type":"public-key","response":{"clientDataJSON":"eyJ0eXBlIjoid2ViYXV0aG4uZ2V0IiwiY2hhbGxlbmdlIjoiWHRjMUs1QlctWmJTOWE3WmxmdmFVNEZvTVhEOVY5VnpPUnpSNXYta1dDUSIsIm9yaWdpbiI6Imh0dHA6Ly9sb2NhbGhvc3Q6NDY3NjcifQ","authenticatorData":"SZYN5YgOjGh0NBcPZHZgW4_krrmihjLHmVzzuoMdl2MFAAAAAA","signature":"MEUCIBIPXfcXg9uRjYfpz6E_LICa7q1APx199npzkXsVFDWHAiEA-2zN9vMkGmdLpqEdgVV5ooQEZHPqrhv0_EqSEPKr3NQ"},"clientExtensionResults":{}}}}', 'Lknuk2mUt3uA1TO60yD5SWx32pm6nVKoBYpXAM63WTU');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 29, 1798912099287, NULL, '{"at":1798912099287,"kind":"administered","action":"grant.sign","subject":"7545424bb0e5a68853dc08450bc9e3e7","by":"operator","details":{"version":"callseal.grant.v1","agent":"worker","thread":"createSecuredAgent-granted","tool":"save","policy":"hw4HBFrIRZhL4jD_XxWrLXyMT8TDEaG6t9BK980QxTc","firstCall":"XNAmx0zTX29bdPRbeQ5ancDhRRfV5bwXpLyvK6jKkd0","calls":3,"expiresAt":"2027-01-02T18:18:19.263Z","folder":"/workspace/notes","paths":["path"],"quorum":1}}', 'ZeNXpmHd0jKflRI76oiBvzPOMC0ChOprUxRZXEVOfmk');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 30, 1798912099331, '"createSecuredAgent-granted"', '{"at":1798912099331,"kind":"authorized","agent":"worker","thread":"createSecuredAgent-granted","receipt":{"version":"callseal.receipt.v1","challenge":"XNAmx0zTX29bdPRbeQ5ancDhRRfV5bwXpLyvK6jKkd0","agentKey":"K_6x99N8vrDfyzoRb6vHEYnbLCjSMYzDkH7e-3n2ers","agentSignature":"jv86l17gxBrh8D8f12Lr4Jf3-gXZ67nsD6t8RFe9RoSaQqjEIL8UmQdm4Yd8nUJEb-gIYP9aDy3Nn5N8f_y2Bg","approvals":[{"person":"operator","origin":"http://localhost:46767","assertion":{"id":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","rawId":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","type":"public-key","response":{"clientDataJSON":"eyJ0eXBlIjoid2ViYXV0aG4uZ2V0IiwiY2hhbGxlbmdlIjoiWHRjMUs1QlctWmJTOWE3WmxmdmFVNEZvTVhEOVY5VnpPUnpSNXYta1dDUSIsIm9yaWdpbiI6Imh0dHA6Ly9sb2NhbGhvc3Q6NDY3NjcifQ","authenticatorData":"SZYN5YgOjGh0NBcPZHZgW4_krrmihjLHmVzzuoMdl2MFAAAAAA","signature":"MEUCIBIPXfcXg9uRjYfpz6E_LICa7q1APx199npzkXsVFDWHAiEA-2zN9vMkGmdLpqEdgVV5ooQEZHPqrhv0_EqSEPKr3NQ"},"clientExtensionResults":{}}}],"grant":{"document":{"version":"callseal.grant.v1","agent":"worker","thread":"createSecuredAgent-granted","tool":"save","policy":"hw4HBFrIRZhL4jD_XxWrLXyMT8TDEaG6t9BK980QxTc","firstCall":"XNAmx0zTX29bdPRbeQ5ancDhRRfV5bwXpLyvK6jKkd0","calls":3,"expiresAt":"2027-01-02T18:18:19.263Z","folder":"/workspace/notes","paths":["path"],"quorum":1},"use":1},"verifiedAt":"2027-01-02T17:48:19.330Z","signature":"WpiTZl9AWlqGkhwkzokEYIRKpO-Q5qmfGiVNOUMm5nGbCbxTtKCxZtVV0FcunCZmWJ89Pqf-P6FKrpEaR-xzCg","intent":{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-granted","task":"8KOp_58scpZuBqUPgfsQcV2e-Qa8--BSIJ79z-g0Lls/0/0","tool":"save","args":{"path":"/workspace/notes/a"},"policy":"hw4HBFrIRZhL4jD_XxWrLXyMT8TDEaG6t9BK980QxTc","nonce":"UJNusvkv7TKgyfheZj9nF-7MbtvGx5s0ZanLLbblfqk","expiresAt":"2027-01-02T18:48:19.232Z"}}}', 'v7LBIhBGA1FIzTG9jMVJViJ2R_CrhKKBovZYDGXEyTo');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 31, 1798912099361, '"createSecuredAgent-granted"', '{"at":1798912099361,"thread":"createSecuredAgent-granted","task":"8KOp_58scpZuBqUPgfsQcV2e-Qa8--BSIJ79z-g0Lls/0/0","tool":"save","argsHash":"Ya0VP-awe2m-vHuLAYnetZe1xX6L4rH-h-NRBTZ8hs0","policy":"hw4HBFrIRZhL4jD_XxWrLXyMT8TDEaG6t9BK980QxTc","verdict":"passkey","reason":"passkey_required","outcome":"paused","kept":{"args":{"path":"notes/a"},"verdict":"passkey","kind":"closure","risk":"write","roles":{"path":"paths"}},"ms":31.693,"kind":"call","agent":"worker"}', 'NAQdqN7G_pAwBLvpMUf2wJqpeBRNuuS4cXp3fIsBbOs');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 32, 1798912099370, '"createSecuredAgent-granted"', '{"at":1798912099370,"thread":"createSecuredAgent-granted","task":"8KOp_58scpZuBqUPgfsQcV2e-Qa8--BSIJ79z-g0Lls/0/0","tool":"save","argsHash":"Ya0VP-awe2m-vHuLAYnetZe1xX6L4rH-h-NRBTZ8hs0","policy":"hw4HBFrIRZhL4jD_XxWrLXyMT8TDEaG6t9BK980QxTc","verdict":"passkey","reason":"passkey_required","outcome":"ran","challenge":"XNAmx0zTX29bdPRbeQ5ancDhRRfV5bwXpLyvK6jKkd0","resultHash":"VrIA4KQZF5-C0zP5cF-XceRzMwmcOUYTdfD0CuduKtc","runner":"inProcess","kept":{"args":{"path":"notes/a"},"verdict":"passkey","kind":"closure","risk":"write","roles":{"path":"paths"}},"ms":52.043,"kind":"call","agent":"worker"}', '54jbziMx1cLUAqibIZvciuptoTDPOaZxVZ6Pk7Blt0E');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 33, 1798912099424, '"createSecuredAgent-signed"', '{"at":1798912099424,"kind":"requested","agent":"worker","thread":"createSecuredAgent-signed","request":"1d9afd5f9d8871c9a28e2330b5526562","intent":{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-signed","task":"X5Wbi6Bo4yHMme9gX6YOAnG2wym5oRrTfY9_SalDxJE/0/0","tool":"pay","args":{"amount":506},"policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","nonce":"NQdG-2aZ5NY9Ft88K3Y8PkF1CuvZSml2OhG7LrCo8lQ","expiresAt":"2027-01-02T18:48:19.411Z"},"why":"To run without a person''s approval, \"amount\" must be a number of at most 100."}', '_0XFLD4s6nDYk0ZXK3HwA0Tnpr7Qlp-C8oI3Gl1Fg7A');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 34, 1798912099475, '"createSecuredAgent-signed"', '{"at":1798912099475,"kind":"approved","agent":"worker","thread":"createSecuredAgent-signed","request":"1d9afd5f9d8871c9a28e2330b5526562","challenge":"NFbq1YN9uvxdKquChP_MyKtNn5zctnbl9Ti8MnitqMc","approval":{"person":"operator","origin":"http://localhost:46767","assertion":{"id":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","rawId":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","type":"public-key","response":{"clientDataJSON":"eyJ0eXBlIjoid2ViYXV0aG4uZ2V0IiwiY2hhbGxlbmdlIjoiTkZicTFZTjl1dnhkS3F1Q2hQX015S3RObjV6Y3RuYmw5VGk4TW5pdHFNYyIsIm9yaWdpbiI6Imh0dHA6Ly9sb2NhbGhvc3Q6NDY3NjcifQ","authenticatorData":"SZYN5YgOjGh0NBcPZHZgW4_krrmihjLHmVzzuoMdl2MFAAAAAA","signature":"MEYCIQCfr814OL_Lzivoznr4ZlYID2doyWyd9Wjet8FvVwz1FwIhAInUtHSgbRuci6-DK1bl3sbYHAwPJw4F1QmhPtFUWbjb"},"clientExtensionResults":{}}}}', 'YSqTWch2fttk4SidMOtzOp3WmlY-fb447uOiHs41hkc');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 35, 1798912099502, '"createSecuredAgent-signed"', '{"at":1798912099502,"kind":"authorized","agent":"worker","thread":"createSecuredAgent-signed","receipt":{"version":"callseal.receipt.v1","challenge":"NFbq1YN9uvxdKquChP_MyKtNn5zctnbl9Ti8MnitqMc","agentKey":"K_6x99N8vrDfyzoRb6vHEYnbLCjSMYzDkH7e-3n2ers","agentSignature":"UYzpA7L12e4AUWK-m8RicAu0N1g2JI0xPjBHzWG6x8uTaIazsQ4_c3-Yx2zhJzmG9hLdok1FK93PbtbhPRPWDg","approvals":[{"person":"operator","origin":"http://localhost:46767","assertion":{"id":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","rawId":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","type":"public-key","response":{"clientDataJSON":"eyJ0eXBlIjoid2ViYXV0aG4uZ2V0IiwiY2hhbGxlbmdlIjoiTkZicTFZTjl1dnhkS3F1Q2hQX015S3RObjV6Y3RuYmw5VGk4TW5pdHFNYyIsIm9yaWdpbiI6Imh0dHA6Ly9sb2NhbGhvc3Q6NDY3NjcifQ","authenticatorData":"SZYN5YgOjGh0NBcPZHZgW4_krrmihjLHmVzzuoMdl2MFAAAAAA","signature":"MEYCIQCfr814OL_Lzivoznr4ZlYID2doyWyd9Wjet8FvVwz1FwIhAInUtHSgbRuci6-DK1bl3sbYHAwPJw4F1QmhPtFUWbjb"},"clientExtensionResults":{}}}],"verifiedAt":"2027-01-02T17:48:19.499Z","signature":"Or_BCiTvLaT4rhhOnjCq97blgcT2vOXYt-gMAuLtbklS2a6Rzp45zrQZo58uUSEPOYOZ1zv20Nw_QLL5qAdSBg","intent":{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-signed","task":"X5Wbi6Bo4yHMme9gX6YOAnG2wym5oRrTfY9_SalDxJE/0/0","tool":"pay","args":{"amount":506},"policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","nonce":"NQdG-2aZ5NY9Ft88K3Y8PkF1CuvZSml2OhG7LrCo8lQ","expiresAt":"2027-01-02T18:48:19.411Z"}}}', '1i9QMq0zJi1aGJfu-PeK6MRQ3wByOz69QaOjJ33ds78');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 36, 1798912099534, '"createSecuredAgent-signed"', '{"at":1798912099534,"thread":"createSecuredAgent-signed","task":"X5Wbi6Bo4yHMme9gX6YOAnG2wym5oRrTfY9_SalDxJE/0/0","tool":"pay","argsHash":"0uXzVH0RcTM5zPySRUjmNNx_uOXj2CWEGEaSIz0mNrw","policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","verdict":"passkey","reason":"outside_auto_approve","outcome":"ran","challenge":"NFbq1YN9uvxdKquChP_MyKtNn5zctnbl9Ti8MnitqMc","resultHash":"NcMVnjKR0GIvTP9D9Dc1F3dYciJNEFkLjk4InuX1Xoc","runner":"inProcess","kept":{"args":{"amount":506},"verdict":"passkey","kind":"closure","risk":"write"},"ms":40.125,"kind":"call","agent":"worker"}', 'ofIj8JSe40tpXKci2hSs96ub1hExmLNwUc2lZFQKVWg');
INSERT INTO public.audit_records VALUES ('938fb3e2-01a2-4436-8d3e-586f46eca483', 37, 1798912099537, '"createSecuredAgent-signed"', '{"at":1798912099537,"thread":"createSecuredAgent-signed","task":"X5Wbi6Bo4yHMme9gX6YOAnG2wym5oRrTfY9_SalDxJE/0/0","tool":"pay","argsHash":"0uXzVH0RcTM5zPySRUjmNNx_uOXj2CWEGEaSIz0mNrw","policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","verdict":"passkey","reason":"outside_auto_approve","outcome":"paused","kept":{"args":{"amount":506},"verdict":"passkey","kind":"closure","risk":"write"},"ms":20.11,"kind":"call","agent":"worker"}', 'Lzfb8gay-gtp2AjR-gK8UuQgoIYc2dwKlFQqeUDNVwg');
INSERT INTO public.claims VALUES ('tUC7srMrZxUqGp72iiQXoURTJJzO9TUHdQbMinKKSgo', 'vu-8B2rRighFjb8Di2pyu2mK5R6-XGm1cAn_NvfzIaY', 'U0747dVyWmJHuM3izy9jzOK9I6du1ce4wbxOHdSySS0', 'agent', 0, 'paused', 1, '21139@example 89c24487-013f-48a8-83f7-37176038a2a1', 1798912138753, 1798912098753, NULL, NULL, NULL, NULL);
INSERT INTO public.claims VALUES ('IFo_Ti8DDkKiSI4nRZwhWbaH2zLeFy9u-6LQMMebQTc', 'foTL8PenySwDcFhmXWYVL464WAqyU05SyHe8zOucx78', 'XhUHqwzyzcrtlEQoy0SlQKhPal7mDRpejReTMgqeDKQ', 'agent', 0, 'done', 1, '21139@example 4e8e432c-85a3-4fa5-b3ef-5684152dc2a2', 1798912138989, 1798912098989, NULL, '"Ran pay 5"', NULL, NULL);
INSERT INTO public.claims VALUES ('VWMY627m8BpvHAk7jvbuEvML0g3a_KHKMwpO_0Pho3U', 'CjoJH7D-F0DCSWlXq8HHmMmlBtPONAZvgkPgqCdCpkU', '3IClohgvF5G1STJu0B7mpklgwbzvWDaJODBpo4MDyHI', 'agent', 0, 'done', 1, '21139@example 3e2bc607-9cad-4fc6-a674-239195ef5a78', 1798912139065, 1798912099065, NULL, '"Ran top_up 60"', NULL, NULL);
INSERT INTO public.claims VALUES ('62Xl1BHylFCssKsQHHO8zttqIKzZRL8KuFpAFp-QGKU', 'Ya0VP-awe2m-vHuLAYnetZe1xX6L4rH-h-NRBTZ8hs0', 'XNAmx0zTX29bdPRbeQ5ancDhRRfV5bwXpLyvK6jKkd0', 'passkey', 1, 'done', 1, '21139@example beec672d-afc7-4ce9-98cc-e22b5b368394', 1798912139330, 1798912099330, '{"inputHash":"RrGgDoJTYRS1OuQNaWRJElM8tZAXRCIvcm0jUzPvFxM","args":{"path":"/workspace/notes/a"}}', '"Ran save /workspace/notes/a"', '7545424bb0e5a68853dc08450bc9e3e7', 1);
INSERT INTO public.claims VALUES ('jcqt8M0p-KXeKTz63Jh4uwZN3WG4i47rWwZavYCzPSI', '0uXzVH0RcTM5zPySRUjmNNx_uOXj2CWEGEaSIz0mNrw', 'NFbq1YN9uvxdKquChP_MyKtNn5zctnbl9Ti8MnitqMc', 'passkey', 1, 'done', 1, '21139@example 1976b0df-fe9e-42d9-9e15-e239288a6511', 1798912139499, 1798912099499, NULL, '"Ran pay 506"', NULL, NULL);
INSERT INTO public.delegations VALUES ('del_bcf20406194c6318', 'worker', 'K_6x99N8vrDfyzoRb6vHEYnbLCjSMYzDkH7e-3n2ers', 'pol_455cff7ae331a554', 'e9a574f8b41ee1a44ddbc9464258610b', 'active', 1798912098423, 1801504098247);
INSERT INTO public.grants VALUES ('7545424bb0e5a68853dc08450bc9e3e7', 'd0ZtdH8-9Em0LKyZEJu5NtxsOwdP1n9nc0FuxcSE9tg', '{"version":"callseal.grant.v1","agent":"worker","thread":"createSecuredAgent-granted","tool":"save","policy":"hw4HBFrIRZhL4jD_XxWrLXyMT8TDEaG6t9BK980QxTc","firstCall":"XNAmx0zTX29bdPRbeQ5ancDhRRfV5bwXpLyvK6jKkd0","calls":3,"expiresAt":"2027-01-02T18:18:19.263Z","folder":"/workspace/notes","paths":["path"],"quorum":1}', '[{"person":"operator","origin":"http://localhost:46767","assertion":{"id":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","rawId":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","type":"public-key","response":{"clientDataJSON":"eyJ0eXBlIjoid2ViYXV0aG4uZ2V0IiwiY2hhbGxlbmdlIjoiWHRjMUs1QlctWmJTOWE3WmxmdmFVNEZvTVhEOVY5VnpPUnpSNXYta1dDUSIsIm9yaWdpbiI6Imh0dHA6Ly9sb2NhbGhvc3Q6NDY3NjcifQ","authenticatorData":"SZYN5YgOjGh0NBcPZHZgW4_krrmihjLHmVzzuoMdl2MFAAAAAA","signature":"MEUCIBIPXfcXg9uRjYfpz6E_LICa7q1APx199npzkXsVFDWHAiEA-2zN9vMkGmdLpqEdgVV5ooQEZHPqrhv0_EqSEPKr3NQ"},"clientExtensionResults":{}}}]', 3, 1, 1798913899263, NULL);
INSERT INTO public.marks VALUES ('cW8XIJe4Nf-x2BoSA0eONb4rl0eFpTKOzzG0-A_hCCA', '{"sources":["inbox"],"cleanTurns":["U38uQ-Um_O5el6QEtQKX12QtxmYhhTxXpFyS4_9zDtE"],"risk":"normal"}', '[]', 0);
INSERT INTO public.migrations VALUES (1, 1798912089533);
INSERT INTO public.passkeys VALUES ('YLlbNnQ3LAymJ6d1742KxHsM2o153oXH6XvU5BnBtk0', 'administrator', 'pQECAyYgASFYIDQinYKXpY8DcLmQ876fnQg0q_YYY0MESbrDRmkCaCRYIlggSmaEAY0kuFlPyQ_pH3tyq3-TcpMXLT7hNhzEYJ03XwA', 1798912091701, NULL);
INSERT INTO public.passkeys VALUES ('2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI', 'operator', 'pQECAyYgASFYIMYY1n3NGXpslXLZQGzb9zpRjckmm7Dze6uPiU2yALm6IlggmEjQvha8o8YYD1_RQ8P4zZuRiddD8CZaVTxCaEYKnjI', 1798912093124, NULL);
INSERT INTO public.people VALUES ('administrator', 'administrator');
INSERT INTO public.people VALUES ('operator', 'approver');
INSERT INTO public.policies VALUES ('pol_455cff7ae331a554', 'small payments', '{"maxAmountPerAction":1000}', 1798912096774);
INSERT INTO public.requests VALUES ('e9a574f8b41ee1a44ddbc9464258610b', 'del_bcf20406194c6318', 'callseal service', '{"version":"callseal.intent.v1","agent":"callseal service","thread":"delegations","task":"del_bcf20406194c6318","tool":"delegate","args":{"agent":"worker","agentKey":"K_6x99N8vrDfyzoRb6vHEYnbLCjSMYzDkH7e-3n2ers","rules":{"maxAmountPerAction":1000},"until":"2027-02-01T17:48:18.247Z"},"policy":"pol_455cff7ae331a554","nonce":"QfP6s1SjuYlqfFhMbPSk8IrmaOO-nQvTih6aGDK0hE8","expiresAt":"2027-01-03T17:48:18.351Z"}', 'sJvTiTvfvi33wgh7t-8G7dGF_zvTx-KrYyJva_y_ksw', '', '"(store owner) proposes that this agent may sign its own calls within these rules."', '{"quorum":1,"administratorsOnly":true}', 'used', '[{"person":"administrator","origin":"http://localhost:46767","assertion":{"id":"YLlbNnQ3LAymJ6d1742KxHsM2o153oXH6XvU5BnBtk0","rawId":"YLlbNnQ3LAymJ6d1742KxHsM2o153oXH6XvU5BnBtk0","type":"public-key","response":{"clientDataJSON":"eyJ0eXBlIjoid2ViYXV0aG4uZ2V0IiwiY2hhbGxlbmdlIjoic0p2VGlUdmZ2aTMzd2doN3QtOEc3ZEdGX3p2VHgtS3JZeUp2YV95X2tzdyIsIm9yaWdpbiI6Imh0dHA6Ly9sb2NhbGhvc3Q6NDY3NjcifQ","authenticatorData":"SZYN5YgOjGh0NBcPZHZgW4_krrmihjLHmVzzuoMdl2MFAAAAAA","signature":"MEUCIE-yUDG7du_CPw7hPdKYDQlRwLg-ghHplNpCIITTqNKHAiEA50DT9NjPq74lPZ1wOeejr3CFblYrqa5SFybn0KyPnnw"},"clientExtensionResults":{}}}]', 1798998498351, NULL, NULL, NULL);
INSERT INTO public.requests VALUES ('55801786392e3ec6bd0e173dd6d248d4', 'IHYfNvTKJH4YJnLnD-sgDcBWiIeZwP95a2oPeqlHf3k', 'worker', '{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-paused","task":"XPuvogJUNkaf-2cackea8bgT6RB4kWVN7khLZubsS00/0/0","tool":"pay","args":{"amount":500},"policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","nonce":"E5sd1ZGXlC53Vc6SOdQTJYEfVF_sjs43tQXdfJ9T2K8","expiresAt":"2027-01-02T18:48:18.588Z"}', 'rDZlHSMK8_JjBc_ixmnHZxqNY8dd7abUelIuh_8Z3CM', 'B4BJGAPXoISKomLjRtixo9fPox_nZVlI3gNOx8EPhNA', '"To run without a person''s approval, \"amount\" must be a number of at most 100."', '{"quorum":1}', 'pending', '[]', 1798915698588, NULL, NULL, NULL);
INSERT INTO public.requests VALUES ('1dfc11df5e62a6f3560a6b3d56d3881a', 'WSxOcLE7pwRfvHVOAdhNJFySJxEeUry11RKYrtTzhWY', 'worker', '{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-parallel","task":"jxbtZgqGgCjqzRne7OyS69fxzKJoSg4XxCbA9HS8j2k/0/0","tool":"pay","args":{"amount":501},"policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","nonce":"0Cey6fsr3yR__VPfYbEmnRcqnxG7x0pg9Bxnw8DPFz0","expiresAt":"2027-01-02T18:48:18.666Z"}', 'XIy0Xaxv4vcKI0XzlUslZMPPkVg1u0hP8B1v6K4mwF4', '6ivX3B4VhJuuxJBQCoN89Xi1xmRJBEpXoc5Wv7IA904', '"To run without a person''s approval, \"amount\" must be a number of at most 100."', '{"quorum":1}', 'pending', '[]', 1798915698666, NULL, NULL, NULL);
INSERT INTO public.requests VALUES ('52736c2c2fe1bde761a5d8515b37148d', '_g454SZPwdCPxvBWXTaFrHIgbtv3tfzQDDdbZZOV1Qo', 'worker', '{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-parallel","task":"9ynXvtUCqVl_P6rpVNxNnLDyL9qvwjc08vfkarmud88/0/0","tool":"pay","args":{"amount":502},"policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","nonce":"4ehKr3XrdG1pippeVA8bszC88ICylMTbkqXeJd-yGyc","expiresAt":"2027-01-02T18:48:18.690Z"}', 'oSHs7d8nWnQvR2_D8bprjsjZ3C4HvcepR_2RK4bnVFA', 'pUU3zxGXxHwskUTRsW6C77VoRSAzdZDF3xGYeur6yBs', '"To run without a person''s approval, \"amount\" must be a number of at most 100."', '{"quorum":1}', 'pending', '[]', 1798915698690, NULL, NULL, NULL);
INSERT INTO public.requests VALUES ('6dcb0b4f345a77ea93fdf190ad21ca91', 'ULQlQUXJZFIxemM46iTnrVyEcB5xFRynaPW__c6c-9s', 'worker', '{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-nested","task":"mbbhy8mf5nyiGeY2_Fv8GaJWlu60uRdBMa-Yc0MZHYo/0/0","tool":"pay","args":{"amount":503},"policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","nonce":"1jxW-JkG9kpDO-Jqu9P3pPuCTZ71yZn-DpsSha4emyY","expiresAt":"2027-01-02T18:48:18.809Z"}', 'mT77GkHM4dTWAKVWuVwpean-w38-CQ8KwG1pGTSaIv8', 'vu-8B2rRighFjb8Di2pyu2mK5R6-XGm1cAn_NvfzIaY', '"To run without a person''s approval, \"amount\" must be a number of at most 100."', '{"quorum":1}', 'pending', '[]', 1798915698809, NULL, NULL, NULL);
INSERT INTO public.requests VALUES ('3d2b9056e7dab83bbef8621741d302d1', 'N9v9_NQiHhy1dtxMm4j5CNpMwxmY4CtANFpahkpZYk0', 'worker', '{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-approved","task":"kx-yMzFZtMZBo_KjKbuf1qPrrvKiXHi8Yvm4Aw9Zb1g/0/0","tool":"pay","args":{"amount":504},"policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","nonce":"_ZyYEekpp2xdmBZs3SujLmqlLoQfFdbkfPdmx85Q36Y","expiresAt":"2027-01-02T18:48:18.887Z"}', '6Z0pPnxH3PKBau-nTgKruZ0670mKH-En3IHohxapsQ8', 'McbGmEdj00kKnaqi1iL-X2lNFElIJwF9_zYPdSI6rSs', '"To run without a person''s approval, \"amount\" must be a number of at most 100."', '{"quorum":1}', 'approved', '[{"person":"operator","origin":"http://localhost:46767","assertion":{"id":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","rawId":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","type":"public-key","response":{"clientDataJSON":"eyJ0eXBlIjoid2ViYXV0aG4uZ2V0IiwiY2hhbGxlbmdlIjoiNlowcFBueEgzUEtCYXUtblRnS3J1WjA2NzBtS0gtRW4zSUhvaHhhcHNROCIsIm9yaWdpbiI6Imh0dHA6Ly9sb2NhbGhvc3Q6NDY3NjcifQ","authenticatorData":"SZYN5YgOjGh0NBcPZHZgW4_krrmihjLHmVzzuoMdl2MFAAAAAA","signature":"MEYCIQDZBFVqbOMngpPI5TYzL_l-efL--EcyeKmoQUQsKmxnIAIhAPXHDuz0s-Ok6APtVEGX91OZfSrCEGyFwCqbMkTBDu7F"},"clientExtensionResults":{}}}]', 1798915698887, NULL, NULL, NULL);
INSERT INTO public.requests VALUES ('71a43a2f31c1dd7815b78449b252958a', 'lfMfirvuZ0NElsk4Rzfkd4f_Rn9qeStZYMLUzJPOg14', 'worker', '{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-rejected","task":"45VdjjVgrsPzYwBD9m3O2Y2MsqOEG_HVptOZyJ9xieY/0/0","tool":"pay","args":{"amount":505},"policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","nonce":"uBdFxj8tkdKvfJTDXRbcvSwT3HR396fWyDn7BMsdeQE","expiresAt":"2027-01-02T18:48:19.164Z"}', 'Y1d_CamiNzEw8OhVDSllhROwNxUiMHn0ASZF1SJ2EZc', 'fJLxAgPzGTYTHCDlqcGkp06CFodIHP0GrD3zOXRFqnQ', '"To run without a person''s approval, \"amount\" must be a number of at most 100."', '{"quorum":1}', 'rejected', '[]', 1798915699164, NULL, NULL, NULL);
INSERT INTO public.requests VALUES ('7545424bb0e5a68853dc08450bc9e3e7', '62Xl1BHylFCssKsQHHO8zttqIKzZRL8KuFpAFp-QGKU', 'worker', '{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-granted","task":"8KOp_58scpZuBqUPgfsQcV2e-Qa8--BSIJ79z-g0Lls/0/0","tool":"save","args":{"path":"/workspace/notes/a"},"policy":"hw4HBFrIRZhL4jD_XxWrLXyMT8TDEaG6t9BK980QxTc","nonce":"UJNusvkv7TKgyfheZj9nF-7MbtvGx5s0ZanLLbblfqk","expiresAt":"2027-01-02T18:48:19.232Z"}', 'XNAmx0zTX29bdPRbeQ5ancDhRRfV5bwXpLyvK6jKkd0', 'RrGgDoJTYRS1OuQNaWRJElM8tZAXRCIvcm0jUzPvFxM', '"The policy says that a person must approve each call."', '{"quorum":1,"grant":{"risk":"write","calls":3,"minutes":30,"paths":["path"],"folders":["/workspace/notes","/workspace"]}}', 'used', '[{"person":"operator","origin":"http://localhost:46767","assertion":{"id":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","rawId":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","type":"public-key","response":{"clientDataJSON":"eyJ0eXBlIjoid2ViYXV0aG4uZ2V0IiwiY2hhbGxlbmdlIjoiWHRjMUs1QlctWmJTOWE3WmxmdmFVNEZvTVhEOVY5VnpPUnpSNXYta1dDUSIsIm9yaWdpbiI6Imh0dHA6Ly9sb2NhbGhvc3Q6NDY3NjcifQ","authenticatorData":"SZYN5YgOjGh0NBcPZHZgW4_krrmihjLHmVzzuoMdl2MFAAAAAA","signature":"MEUCIBIPXfcXg9uRjYfpz6E_LICa7q1APx199npzkXsVFDWHAiEA-2zN9vMkGmdLpqEdgVV5ooQEZHPqrhv0_EqSEPKr3NQ"},"clientExtensionResults":{}}}]', 1798913899263, '{"version":"callseal.grant.v1","agent":"worker","thread":"createSecuredAgent-granted","tool":"save","policy":"hw4HBFrIRZhL4jD_XxWrLXyMT8TDEaG6t9BK980QxTc","firstCall":"XNAmx0zTX29bdPRbeQ5ancDhRRfV5bwXpLyvK6jKkd0","calls":3,"expiresAt":"2027-01-02T18:18:19.263Z","folder":"/workspace/notes","paths":["path"],"quorum":1}', NULL, NULL);
INSERT INTO public.requests VALUES ('1d9afd5f9d8871c9a28e2330b5526562', 'jcqt8M0p-KXeKTz63Jh4uwZN3WG4i47rWwZavYCzPSI', 'worker', '{"version":"callseal.intent.v1","agent":"worker","thread":"createSecuredAgent-signed","task":"X5Wbi6Bo4yHMme9gX6YOAnG2wym5oRrTfY9_SalDxJE/0/0","tool":"pay","args":{"amount":506},"policy":"xLXNI2zTy1v20v480Z-6z6KFBTXJy84aYCzZS7BTkgQ","nonce":"NQdG-2aZ5NY9Ft88K3Y8PkF1CuvZSml2OhG7LrCo8lQ","expiresAt":"2027-01-02T18:48:19.411Z"}', 'NFbq1YN9uvxdKquChP_MyKtNn5zctnbl9Ti8MnitqMc', '0uXzVH0RcTM5zPySRUjmNNx_uOXj2CWEGEaSIz0mNrw', '"To run without a person''s approval, \"amount\" must be a number of at most 100."', '{"quorum":1}', 'used', '[{"person":"operator","origin":"http://localhost:46767","assertion":{"id":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","rawId":"2CUCx3Fy8ffUsQcWiGn8nQyy_JRhYGk7mj97h3-bcQI","type":"public-key","response":{"clientDataJSON":"eyJ0eXBlIjoid2ViYXV0aG4uZ2V0IiwiY2hhbGxlbmdlIjoiTkZicTFZTjl1dnhkS3F1Q2hQX015S3RObjV6Y3RuYmw5VGk4TW5pdHFNYyIsIm9yaWdpbiI6Imh0dHA6Ly9sb2NhbGhvc3Q6NDY3NjcifQ","authenticatorData":"SZYN5YgOjGh0NBcPZHZgW4_krrmihjLHmVzzuoMdl2MFAAAAAA","signature":"MEYCIQCfr814OL_Lzivoznr4ZlYID2doyWyd9Wjet8FvVwz1FwIhAInUtHSgbRuci6-DK1bl3sbYHAwPJw4F1QmhPtFUWbjb"},"clientExtensionResults":{}}}]', 1798915699411, NULL, NULL, NULL);
INSERT INTO public.settings VALUES ('service_public_key', 'R8egpTRassQESZ5WMCFIhmjtYxvs7tOqVgxB77Hq33I');
INSERT INTO public.usage VALUES ('UHLFS0LYvzQL4gbh0aET1PlmxSascsXZMOu_ex50IG4', 0, '1000000000000000000', NULL);
INSERT INTO public.usage VALUES ('jED8pJjpWivyTCo1uH3DU0iUWOy6MYm0s31bJKuHD0E', 1798912099065, '60000000000000000000', NULL);
INSERT INTO public.usage VALUES ('b815V0AIkGEg4Gdu0Fev96kgopviRQL6K_SBKstfpQM', 0, '1000000000000000000', NULL);
ALTER TABLE ONLY public.agents
    ADD CONSTRAINT agents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_key_hash_key UNIQUE (key_hash);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.audit_cuts
    ADD CONSTRAINT audit_cuts_pkey PRIMARY KEY (writer);
ALTER TABLE ONLY public.audit_heads
    ADD CONSTRAINT audit_heads_pkey PRIMARY KEY (writer);
ALTER TABLE ONLY public.audit_records
    ADD CONSTRAINT audit_records_pkey PRIMARY KEY (writer, seq);
ALTER TABLE ONLY public.budget_accounts
    ADD CONSTRAINT budget_accounts_pkey PRIMARY KEY (account_key);
ALTER TABLE ONLY public.budget_steps
    ADD CONSTRAINT budget_steps_pkey PRIMARY KEY (step_key);
ALTER TABLE ONLY public.claims
    ADD CONSTRAINT claims_pkey PRIMARY KEY (call_key);
ALTER TABLE ONLY public.delegations
    ADD CONSTRAINT delegations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.delegations
    ADD CONSTRAINT delegations_request_key UNIQUE (request);
ALTER TABLE ONLY public.grants
    ADD CONSTRAINT grants_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.invitations
    ADD CONSTRAINT invitations_pkey PRIMARY KEY (token_hash);
ALTER TABLE ONLY public.marked_memories
    ADD CONSTRAINT marked_memories_pkey PRIMARY KEY (item);
ALTER TABLE ONLY public.marks
    ADD CONSTRAINT marks_pkey PRIMARY KEY (thread_key);
ALTER TABLE ONLY public.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.passkeys
    ADD CONSTRAINT passkeys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.people
    ADD CONSTRAINT people_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.policies
    ADD CONSTRAINT policies_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.requests
    ADD CONSTRAINT requests_call_key_key UNIQUE (call_key);
ALTER TABLE ONLY public.requests
    ADD CONSTRAINT requests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (token_hash);
ALTER TABLE ONLY public.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.spent_proofs
    ADD CONSTRAINT spent_proofs_pkey PRIMARY KEY (nonce);
ALTER TABLE ONLY public.usage
    ADD CONSTRAINT usage_pkey PRIMARY KEY (counter, at);
ALTER TABLE ONLY public.wire_challenges
    ADD CONSTRAINT wire_challenges_pkey PRIMARY KEY (challenge);
ALTER TABLE ONLY public.wire_signals
    ADD CONSTRAINT wire_signals_pkey PRIMARY KEY (id);
CREATE INDEX audit_records_by_thread ON public.audit_records USING btree (thread, at, writer, seq);
CREATE INDEX audit_records_by_time ON public.audit_records USING btree (at, writer, seq);
CREATE INDEX budget_steps_by_thread ON public.budget_steps USING btree (thread_key);
CREATE INDEX claims_to_prune ON public.claims USING btree (deadline) WHERE ((result IS NOT NULL) OR (parsed IS NOT NULL));
CREATE INDEX delegations_by_agent ON public.delegations USING btree (agent, issued_at);
CREATE INDEX grants_by_scope ON public.grants USING btree (scope, expires_at);
CREATE INDEX passkeys_by_person ON public.passkeys USING btree (person);
CREATE INDEX requests_by_status ON public.requests USING btree (status, expires_at);
CREATE INDEX requests_to_prune ON public.requests USING btree (expires_at) WHERE (input_hash <> ''::text);
CREATE INDEX usage_to_prune ON public.usage USING btree (needed_until) WHERE (needed_until IS NOT NULL);
CREATE INDEX wire_challenges_by_expiry ON public.wire_challenges USING btree (expires_at);
CREATE INDEX wire_signals_by_expiry ON public.wire_signals USING btree (expires_at);
