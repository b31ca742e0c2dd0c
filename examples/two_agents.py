"""Two agents share a brain: one is told things and begins a task, and the other takes it up.

python examples/two_agents.py
"""

from tempfile import TemporaryDirectory

from graphmem import Brain, Client


def work_together(brain: Brain | Client) -> None:
    agents = [brain.add_agent(name, speaks_for_user=True) for name in ("day", "night")]  # their turns come from you
    day, night = (brain.acting(token=agent.token, project="shop") for agent in agents)

    day.end_turn("monday", "以后用中文回答", "好的。")
    day.remember("The invoice run starts at 02:00 UTC every night")
    day.remember("Sam means to ask for a raise in March", scope="private", reasons=["user_asked"])
    day.complete_task("Make charge retries safe", "partial", next=["Backfill the old idempotency keys"])

    print(night.start_session("tuesday").rendered)  # for the system prompt
    for message in ("发票任务几点开始？", "What does Sam mean to ask for?"):
        print(f"\n{message}\n{night.recall(message, session_id='tuesday').rendered or '(nothing)'}")


if __name__ == "__main__":
    with TemporaryDirectory() as home, Brain(home) as brain:  # or Client(url, owners_token)
        work_together(brain)
