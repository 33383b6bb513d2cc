import { currentUser, signOut } from "@/lib/session";
import { Chat } from "./chat";
import { SignIn } from "./sign-in";

export default async function Page() {
  const user = await currentUser();
  if (!user) return <SignIn />;
  return (
    <div className="frame">
      <header>
        <h1>Shop support</h1>
        <span className="badge">Demo sign-in</span>
        <span>{user.name}</span>
        <form action={signOut}>
          <button type="submit">Sign out</button>
        </form>
      </header>
      <Chat key={user.id} />
    </div>
  );
}
